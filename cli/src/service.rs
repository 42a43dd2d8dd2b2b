//! Finding the service, and turning its refusals into exit statuses.

use std::path::PathBuf;
use std::{env, fs};

use kafconf_openapi::local::{self, LocalService};
use kafconf_openapi::{Client, ClientError, Obstacle};

use crate::failure::Failure;

/// A client for the service that the environment names, or else for the one that runs on this machine.
pub fn connect() -> Result<Client, Failure> {
    let variable = |name| env::var_os(name).filter(|value| !value.is_empty());
    let text = |name| variable(name).map(|value| value.to_string_lossy().into_owned());
    let (url, token, certificate) = match (text("KAFCONF_URL"), text("KAFCONF_TOKEN")) {
        (Some(url), Some(token)) => (url, token, None),
        (url, token) => {
            let service = pick(local::running(), url.as_deref())?;
            (service.url, token.unwrap_or_else(|| service.token.expose().to_owned()), service.certificate)
        }
    };
    let authority = variable("KAFCONF_CA_FILE").map(PathBuf::from).or(certificate);
    let authority = authority.map(|path| fs::read(&path).map_err(|error| Failure::unreadable(&path, &error)));
    Ok(Client::with_ca(&url, &token, authority.transpose()?.as_deref())?)
}

/// The local service at `url`, or without one the only local service. A guess could change the wrong cluster.
fn pick(mut running: Vec<LocalService>, url: Option<&str>) -> Result<LocalService, Failure> {
    if let Some(url) = url {
        let service = running.into_iter().find(|service| service.url == url.trim_end_matches('/'));
        return service.ok_or_else(|| {
            Failure::usage("KAFCONF_URL is set, but KAFCONF_TOKEN is not")
                .help("set it too; an admin of that service makes a token with `kafconf token create`")
        });
    }
    if running.len() > 1 {
        let listed =
            running.iter().map(|service| format!("\n{} (data in {})", service.url, service.data_dir.display()));
        let message = format!("several services run on this machine:{}", listed.collect::<String>());
        return Err(Failure::usage(message).help("set KAFCONF_URL to the one that you mean"));
    }
    running.pop().ok_or_else(|| {
        Failure::usage("no kafconf service is running on this machine")
            .help("start one with `kafconf up` or `kafconf serve`, or set KAFCONF_URL and KAFCONF_TOKEN")
    })
}

impl From<ClientError> for Failure {
    fn from(error: ClientError) -> Self {
        let ClientError::Problem(problem) = &error else {
            let help = match &error {
                ClientError::Unreachable {
                    obstacle: Obstacle::UnknownAuthority | Obstacle::BadCertificate, ..
                } => "check the host name, and set KAFCONF_CA_FILE to the certificate authority's PEM file",
                ClientError::Unreachable { obstacle: Obstacle::NotHttp, .. } => {
                    "if the service has TLS, write https:// in KAFCONF_URL"
                }
                ClientError::Unreachable { obstacle: Obstacle::NotTls, .. } => {
                    "if the service has no TLS, write http:// in KAFCONF_URL"
                }
                ClientError::Unreachable { .. } => "check that the service runs, and that KAFCONF_URL names it",
                ClientError::Unexpected { .. } => "check KAFCONF_URL, and that this program is as new as the service",
                _ => "check KAFCONF_URL, KAFCONF_TOKEN and KAFCONF_CA_FILE",
            };
            return Self::usage(&error).help(help);
        };
        match problem.status {
            // The cluster, or the service's database, is out of reach.
            424 | 502..=504 => Self::usage(problem),
            401 => {
                Self::refused(problem).help("check KAFCONF_TOKEN; an admin makes a token with `kafconf token create`")
            }
            _ => Self::refused(problem),
        }
    }
}
