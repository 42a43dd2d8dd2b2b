//! The editor: a configuration's next revision, or the first of a new one.

use std::sync::Arc;

use axum::http::StatusCode;
use axum::response::Response;
use kafconf_engine::{Error, Revision};
use kafconf_openapi::limits::{DESCRIPTION_CHARS, NAME_CHARS};
use kafconf_openapi::phrases::Mood;
use kafconf_openapi::{DiffQuery, Document, NewRevision, Role};
use maud::{Markup, html};

use super::draft::Draft;
use super::fields::{Fields, Sent};
use super::page::{Page, Section, Trouble};
use super::session::Visitor;
use super::widgets::{ago, configuration_url, escape, heading, hidden, notice, revision_link};
use super::{diff, source};

struct Edit {
    /// The configuration that is edited. Without one, the form asks for the name of a new one.
    configuration: Option<String>,
    /// The revision that the text started from.
    origin: Option<Arc<Revision>>,
    /// The latest revision that the user knows of. Saving is refused if there is a later one.
    known: u64,
    draft: Draft,
    fields: Fields,
}

/// Why the form is shown again.
enum NotSaved {
    Refused(Trouble),
    /// Somebody else has stored this revision meanwhile.
    Overtaken(u64),
    Unchanged,
}

pub async fn open(visitor: Visitor, sent: Sent) -> Response {
    let Visitor { engine, caller } = &visitor;
    let page = async {
        caller.require(Role::Editor)?;
        let fields = sent?.0;
        let Some(name) = fields.given("configuration") else {
            let edit = Edit { configuration: None, origin: None, known: 0, draft: Draft::default(), fields };
            return page(&visitor, &edit, None).await;
        };
        let origin = engine.revision(caller, &name, fields.parsed("revision")?).await?;
        let Some(known) = fields.parsed("known")? else {
            // A browser puts typed text back after a reload. The address ties it to the revision that it was typed on.
            let latest = engine.revision(caller, &name, None).await?.info.revision;
            return Ok(Page::redirect(url(&name, origin.info.revision, latest)));
        };
        let edit = Edit { configuration: Some(name), draft: Draft::of(&origin), origin: Some(origin), known, fields };
        page(&visitor, &edit, None).await
    };
    visitor.show(Section::Configurations, page).await
}

/// Saves, or takes text over from the checker, whose form has no `known`.
pub async fn save(visitor: Visitor, sent: Sent) -> Response {
    let Visitor { engine, caller } = &visitor;
    let page = async {
        let fields = sent?.0;
        let (configuration, number, known) =
            (fields.given("configuration"), fields.parsed("revision")?, fields.parsed::<u64>("known")?);
        let origin = match &configuration {
            Some(name) => engine.revision(caller, name, number).await.ok(),
            None => None,
        };
        let edit =
            Edit { configuration, origin, known: known.or(number).unwrap_or(0), draft: Draft::sent(&fields), fields };
        if known.is_none() {
            caller.require(Role::Editor)?;
            return page(&visitor, &edit, None).await;
        }
        match store(&visitor, &edit).await {
            Ok(saved) => Ok(saved),
            Err(not_saved) => page(&visitor, &edit, Some(not_saved)).await,
        }
    };
    visitor.show(Section::Configurations, page).await
}

fn url(name: &str, revision: u64, known: u64) -> String {
    format!("/editor?configuration={}&revision={revision}&known={known}", escape(name))
}

async fn store(Visitor { engine, caller }: &Visitor, edit: &Edit) -> Result<Page, NotSaved> {
    let name = edit.configuration.clone().or(edit.fields.given("name")).unwrap_or_default();
    let document = edit.draft.document(edit.origin.as_deref()).map_err(NotSaved::Refused)?;
    let expected = edit.fields.parsed("replaces").map_err(NotSaved::Refused)?.unwrap_or(edit.known);
    let request = NewRevision {
        document: Document { description: edit.fields.given("description"), ..document },
        expected_revision: Some(expected),
    };
    match engine.revise(caller, &name, request).await {
        Ok(stored) if stored.info.revision == edit.known => Err(NotSaved::Unchanged),
        // A second press finds its own text stored, and ends up here too.
        Ok(stored) => Ok(Page::redirect(format!("{}/diff?to={}", configuration_url(&name), stored.info.revision))),
        Err(Error::StaleRevision { .. }) if edit.configuration.is_none() => {
            let message = format!("there is a configuration `{name}` already; choose another name, or edit that one");
            Err(NotSaved::Refused(Trouble::new(StatusCode::CONFLICT, message)))
        }
        Err(Error::StaleRevision { latest, .. }) => Err(NotSaved::Overtaken(latest)),
        Err(error) => Err(NotSaved::Refused(error.into())),
    }
}

async fn page(visitor: &Visitor, edit: &Edit, not_saved: Option<NotSaved>) -> Result<Page, Trouble> {
    let Edit { configuration, origin, known, draft, fields } = edit;
    let title = configuration.as_ref().map_or("New configuration".to_owned(), |name| format!("Edit {name}"));
    let (status, outcome) = match &not_saved {
        None => (StatusCode::OK, html! {}),
        Some(NotSaved::Refused(trouble)) => (trouble.status, trouble.notice("Not saved")),
        Some(NotSaved::Overtaken(latest)) => (StatusCode::CONFLICT, overtaken(visitor, edit, *latest).await),
        Some(NotSaved::Unchanged) => (
            StatusCode::OK,
            notice(Mood::Quiet, "Nothing to save", html! { p { "The latest revision has this very text." } }),
        ),
    };
    let findings = match draft.check(visitor, None).await {
        Ok(_) if draft.text.is_empty() => html! {},
        Ok(checked) => source::findings(draft.text.as_bytes(), &checked.findings),
        Err(trouble) => trouble.notice("Not checked"),
    };
    let below = html! {
        @if let Some(origin) = origin {
            "From " (revision_link(&origin.info.name, origin.info.revision))
            @if origin.info.revision < *known { ", which is older than the latest, revision " (known) } ". "
        }
        "Saving stores a revision and changes no cluster."
    };
    let action = origin.as_ref().map_or("/editor".to_owned(), |it| url(&it.info.name, it.info.revision, *known));
    let body = html! {
        (heading(&title, html! {}, below))
        (outcome)
        @if let Some(origin) = origin { (source::encoding_hint(origin)) }
        div.beside {
            form.card.pad.stack.tight method="post" action=(action) data-draft {
                (hidden("known", known))
                @if let Some(origin) = origin { (hidden("revision", origin.info.revision)) }
                @if let Some(name) = configuration { (hidden("configuration", name)) } @else {
                    label.field { span { "Name" } input name="name" value=(fields.text("name")) maxlength=(NAME_CHARS) autocapitalize="off" required; }
                }
                (draft.text_area(16))
                div.fields { (draft.menus()) }
                label.field {
                    span { "Description: why this changes" }
                    textarea.words name="description" rows="2" maxlength=(DESCRIPTION_CHARS) { "\n" (fields.text("description")) }
                }
                @if let Some(NotSaved::Overtaken(latest)) = not_saved {
                    label.consent {
                        input type="checkbox" name="replaces" value=(latest) required;
                        span { "I have seen what was stored meanwhile. Save my text in its place." }
                    }
                }
                div.row { button { "Save" } a href=(configuration.as_deref().map_or("/configurations".to_owned(), configuration_url)) { "Cancel" } }
            }
            div #result .stack aria-live="polite" { (findings) }
        }
    };
    Ok(Page::new(title, body).with_status(status))
}

/// What the colleague has changed, so that it can be taken into the text.
async fn overtaken(Visitor { engine, caller }: &Visitor, edit: &Edit, latest: u64) -> Markup {
    let name = edit.configuration.as_deref().unwrap_or_default();
    let query = DiffQuery { from: Some(edit.known), to: Some(latest), ..DiffQuery::default() };
    let Ok(theirs) = engine.diff(caller, name, &query).await else {
        let body =
            html! { p { "The configuration has been deleted or made anew since you began. Your text is below." } };
        return notice(Mood::Bad, "Not saved", body);
    };
    let body = html! {
        p role="alert" {
            (theirs.to.author) " stored " (revision_link(name, latest)) " " (ago(theirs.to.created_at))
            @if let Some(description) = &theirs.to.description { ": “" (description) "”" }
            ". Your text is below, as you typed it. Take their changes into it, or they are undone."
        }
    };
    html! {
        (notice(Mood::Bad, "Not saved: there is a newer revision", body))
        @if !theirs.changes.is_empty() { (diff::meanwhile(&theirs.changes)) }
    }
}
