//! What surrounds every page, and the page for a request that fails.

use axum::extract::rejection::{FormRejection, PathRejection, QueryRejection};
use axum::http::StatusCode;
use axum::response::{Html, IntoResponse, Redirect, Response};
use kafconf_engine::{Caller, Error};
use kafconf_openapi::phrases::Mood;
use maud::{DOCTYPE, Markup, html};

use super::invisible::spell_out;
use super::widgets::{empty, notice, prose};

/// The parts of the console, as the bar at the top lists them.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Section {
    Clusters,
    Configurations,
    Rollouts,
    Proposals,
    Checker,
    Audit,
}

const SECTIONS: [(Section, &str, &str); 6] = [
    (Section::Clusters, "/", "Clusters"),
    (Section::Configurations, "/configurations", "Configurations"),
    (Section::Rollouts, "/rollouts", "Rollouts"),
    (Section::Proposals, "/proposals", "Proposals"),
    (Section::Checker, "/checker", "Checker"),
    (Section::Audit, "/audit", "Audit"),
];

pub struct Page {
    status: StatusCode,
    title: String,
    body: Markup,
    /// After how many seconds the browser fetches it again.
    refresh: Option<u32>,
    /// Where the browser goes in its place.
    redirect: Option<String>,
}

/// Why there is no page to show.
pub struct Trouble {
    pub status: StatusCode,
    pub message: String,
}

impl Page {
    pub fn new(title: impl Into<String>, body: Markup) -> Self {
        Self { status: StatusCode::OK, title: title.into(), body, refresh: None, redirect: None }
    }

    /// What follows a form that has done its work, so that a reload does not send it again.
    pub fn redirect(path: String) -> Self {
        Self { redirect: Some(path), ..Self::new("", html! {}) }
    }

    /// With the status of what went wrong, if anything did.
    pub fn refused(self, trouble: Option<&Trouble>) -> Self {
        self.with_status(trouble.map_or(StatusCode::OK, |trouble| trouble.status))
    }

    pub fn refreshed_every(self, seconds: Option<u32>) -> Self {
        Self { refresh: seconds, ..self }
    }

    pub fn with_status(self, status: StatusCode) -> Self {
        Self { status, ..self }
    }

    /// The whole document. It has navigation only for someone who is signed in.
    pub fn respond(self, visitor: Option<(&Caller, Section)>) -> Response {
        if let Some(path) = &self.redirect {
            return Redirect::to(path).into_response();
        }
        let document = html! {
            (DOCTYPE)
            html lang="en" {
                head {
                    meta charset="utf-8";
                    meta name="viewport" content="width=device-width, initial-scale=1";
                    title { (self.title) " · kafconf" }
                    link rel="icon" href="/assets/icon.svg";
                    link rel="stylesheet" href="/assets/console.css";
                    script type="module" src="/assets/console.js" {}
                    script type="module" src="/assets/editor.js" {}
                }
                body {
                    p #stale .stale role="alert" hidden {
                        "The service does not answer, so this page is out of date. It keeps trying."
                    }
                    header.top {
                        a.skip href="#content" { "Skip to the content" }
                        div {
                            a.brand href="/" { img src="/assets/icon.svg" alt="" width="24" height="24"; "kafconf" }
                            @if let Some((caller, section)) = visitor { (navigation(caller, section)) }
                        }
                    }
                    main #content .stack data-refresh=[self.refresh] { (self.body) }
                    footer.bottom { a href="/reference" { "Rules, risks and keys" } a href="/docs/" { "The API" } }
                }
            }
        };
        (self.status, fragment(document)).into_response()
    }
}

/// Markup as a response. All of it goes out through here.
pub fn fragment(markup: Markup) -> Response {
    Html(spell_out(&markup.into_string())).into_response()
}

fn navigation(caller: &Caller, current: Section) -> Markup {
    html! {
        nav aria-label="Main" {
            @for (section, path, name) in SECTIONS {
                a href=(path) aria-current=[(section == current).then_some("page")] { (name) }
            }
        }
        form.row method="post" action="/sign-out" {
            @let role = caller.token().role.as_str();
            small { (caller.name()) @if caller.name() != role { " (" (role) ")" } }
            button.minor { "Sign out" }
        }
    }
}

impl Trouble {
    pub fn new(status: StatusCode, message: impl ToString) -> Self {
        Self { status, message: message.to_string() }
    }

    pub fn no_such_page() -> Self {
        Self::new(StatusCode::NOT_FOUND, "there is no page at this address; check how it is spelt")
    }

    pub fn concealed(self, caller: &Caller) -> Self {
        Self { message: super::scope::conceal_in_message(caller, &self.message), ..self }
    }

    /// For a page that goes on to show its form again.
    pub fn notice(&self, title: &str) -> Markup {
        notice(Mood::Bad, title, html! { p role="alert" { (prose(&self.message)) } })
    }

    pub fn into_page(self) -> Page {
        let title = match self.status {
            StatusCode::NOT_FOUND => "Not found",
            StatusCode::FORBIDDEN => "Your token does not reach this far",
            status if status.is_server_error() => "Something went wrong",
            _ => "That did not work",
        };
        self.into_titled_page(title)
    }

    pub fn into_titled_page(self, title: &str) -> Page {
        let body = html! {
            section.card {
                (empty(html! { h1 { (title) } }, html! { p.soft { (prose(&self.message)) } a href="/" { "Go to the clusters" } }))
            }
        };
        Page::new(title, body).with_status(self.status)
    }
}

impl From<Error> for Trouble {
    fn from(error: Error) -> Self {
        let problem = crate::problem::problem(error);
        let status = StatusCode::from_u16(problem.status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
        match crate::trace::request_id() {
            Some(id) if status.is_server_error() => Self::new(status, format!("{problem} (`{id}`)")),
            _ => Self::new(status, problem),
        }
    }
}

impl From<PathRejection> for Trouble {
    fn from(_: PathRejection) -> Self {
        Self::no_such_page()
    }
}

impl From<QueryRejection> for Trouble {
    fn from(rejection: QueryRejection) -> Self {
        Self::new(rejection.status(), rejection.body_text())
    }
}

impl From<FormRejection> for Trouble {
    fn from(rejection: FormRejection) -> Self {
        match rejection.status() {
            status @ StatusCode::PAYLOAD_TOO_LARGE => {
                Self::new(status, "a document is limited to 1 MiB; go back, and shorten it")
            }
            status => Self::new(status, rejection.body_text()),
        }
    }
}
