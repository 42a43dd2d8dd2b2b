//! Where a monitor is, and how to sign in to it. No message here repeats any of that.

use kafconf_openapi::{NewMonitor, Secret};
use kafconf_registry::{ClusterRecord, MonitorRecord};
use reqwest::header::{HeaderName, HeaderValue};
use reqwest::{Client, RequestBuilder, Url};
use serde::{Deserialize, Serialize};

use crate::{Engine, Error, Result};

const URL_BYTES: usize = 2048;
const CREDENTIAL_BYTES: usize = 8192;

/// It is stored encrypted, as a URL can hold a token too.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Endpoint {
    url: Secret,
    header: Option<Secret>,
    basic_auth: Option<Secret>,
}

impl Endpoint {
    pub(super) fn of_new(monitor: &NewMonitor) -> Result<Self> {
        let url = match (&monitor.url, &monitor.prometheus) {
            (Some(url), None) | (None, Some(url)) => url.clone(),
            _ => return Err(Error::bad_request("give either `url`, or `prometheus` with `query`")),
        };
        let endpoint = Self { url, header: monitor.header.clone(), basic_auth: monitor.basic_auth.clone() };
        if endpoint.header.iter().chain(&endpoint.basic_auth).any(|text| text.expose().len() > CREDENTIAL_BYTES) {
            return Err(Error::BadRequest(format!("a monitor's credentials are limited to {CREDENTIAL_BYTES} bytes")));
        }
        endpoint.url()?;
        endpoint.header()?;
        endpoint.login()?;
        Ok(endpoint)
    }

    pub(super) fn url(&self) -> Result<Url> {
        let text = self.url.expose();
        let url = match Url::parse(text) {
            Ok(url) if matches!(url.scheme(), "http" | "https") && text.len() <= URL_BYTES => url,
            _ => return Err(Error::bad_request("a monitor's URL must read https://HOST[:PORT][/PATH], or http://...")),
        };
        if !url.username().is_empty() || url.password().is_some() {
            return Err(Error::bad_request("take the user and password out of the URL, and give them as basic auth"));
        }
        Ok(url)
    }

    /// For an admin to read. A query string may hold a token.
    pub(super) fn shown_url(&self) -> Result<String> {
        let mut url = self.url()?;
        url.set_query(url.query().map(|_| "..."));
        url.set_fragment(None);
        Ok(url.into())
    }

    /// A GET of `url`, signed in.
    pub(super) fn get(&self, client: &Client, url: Url) -> Result<RequestBuilder> {
        let mut request = client.get(url);
        if let Some((name, value)) = self.header()? {
            request = request.header(name, value);
        }
        if let Some((user, password)) = self.login()? {
            request = request.basic_auth(user, Some(password));
        }
        Ok(request)
    }

    fn header(&self) -> Result<Option<(HeaderName, HeaderValue)>> {
        let Some(header) = &self.header else { return Ok(None) };
        let malformed = || Error::bad_request("a monitor's header must be one line that reads `NAME: VALUE`");
        let (name, value) = header.expose().split_once(':').ok_or_else(malformed)?;
        let name = HeaderName::try_from(name.trim()).map_err(|_| malformed())?;
        let mut value = HeaderValue::try_from(value.trim()).map_err(|_| malformed())?;
        value.set_sensitive(true);
        Ok(Some((name, value)))
    }

    fn login(&self) -> Result<Option<(&str, &str)>> {
        let Some(login) = &self.basic_auth else { return Ok(None) };
        let login = login.expose().split_once(':');
        login.map(Some).ok_or_else(|| Error::bad_request("a monitor's basic auth must read `USER:PASSWORD`"))
    }
}

impl Engine {
    pub(super) fn seal_endpoint(&self, cluster: &ClusterRecord, name: &str, endpoint: &Endpoint) -> Result<Vec<u8>> {
        self.keys.seal_json(&owner(cluster, name), endpoint)
    }

    pub(super) fn open_endpoint(&self, cluster: &ClusterRecord, monitor: &MonitorRecord) -> Result<Endpoint> {
        let name = &monitor.info.name;
        let json = self.keys.unseal(&owner(cluster, name), &monitor.sealed_endpoint, label(cluster, name))?;
        serde_json::from_str(json.expose()).map_err(|_| Error::internal("a stored monitor cannot be parsed"))
    }
}

/// What a sealed endpoint is tied to.
pub(crate) fn owner(cluster: &ClusterRecord, monitor: &str) -> String {
    format!("{}/monitors/{monitor}", cluster.info.uid)
}

pub(crate) fn label(cluster: &ClusterRecord, monitor: &str) -> String {
    format!("monitor `{monitor}` of `{}`", cluster.info.name)
}
