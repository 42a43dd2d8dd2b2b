//! Signing in to the console.
//!
//! A session is a token and an end time, encrypted with the service's key. So every replica can read it, it dies with
//! its token, and it is of no use as a bearer token to whoever else on the same host a browser sends its cookie.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use kafconf_openapi::{Role, Secret};
use kafconf_registry::sha256;
use parking_lot::Mutex;

use crate::access::keys::random;
use crate::{Caller, Engine, Error, Result};

/// How long a sign-in lasts.
pub const SESSION_LIFE: Duration = Duration::from_secs(12 * 3600);
const CODE_LIFE: Duration = Duration::from_secs(3600);
/// Keeps a session from being taken for any other encrypted value.
const OWNER: &str = "console session";

/// The one-time codes that this process has handed out, by their hash.
pub(crate) type SignInCodes = Arc<Mutex<HashMap<String, (Secret, Instant)>>>;

impl Engine {
    /// A session for the holder of `token`, who must be allowed to read.
    pub async fn open_session(&self, token: &str) -> Result<Secret> {
        self.authenticate(token).await?.require(Role::Viewer)?;
        self.seal_session(token, Timestamp::now() + SESSION_LIFE)
    }

    /// Whose session this is, as long as both it and its token are valid.
    pub async fn resume_session(&self, session: &str) -> Result<Caller> {
        let opened = hex::decode(session).ok().and_then(|sealed| self.keys.open(OWNER, &sealed));
        let (content, _) = opened.ok_or(Error::Unauthenticated)?;
        match content.expose().split_once(' ') {
            Some((end, token)) if end.parse().is_ok_and(|end: Timestamp| Timestamp::now() < end) => {
                self.authenticate(token).await
            }
            _ => Err(Error::Unauthenticated),
        }
    }

    /// A code that stands for `token` once, within an hour, and only in this process.
    pub fn new_sign_in_code(&self, token: &Secret) -> Secret {
        let code = hex::encode(random::<16>());
        self.sign_in_codes.lock().insert(sha256(code.as_bytes()), (token.clone(), Instant::now()));
        code.into()
    }

    /// Spends a code on a session.
    pub async fn redeem_sign_in_code(&self, code: &str) -> Result<Secret> {
        let found = self.sign_in_codes.lock().remove(&sha256(code.as_bytes()));
        let (token, _) = found.filter(|(_, made)| made.elapsed() < CODE_LIFE).ok_or(Error::Unauthenticated)?;
        self.open_session(token.expose()).await
    }

    fn seal_session(&self, token: &str, end: Timestamp) -> Result<Secret> {
        Ok(hex::encode(self.keys.seal(OWNER, &format!("{end} {token}").into())?).into())
    }
}

#[cfg(test)]
mod tests {
    use kafconf_planner::Patience;

    use super::*;
    use crate::{Keys, Location, Registry, new_token_secret};

    #[tokio::test]
    async fn a_session_ends_at_its_time_and_a_code_works_once() {
        let directory = tempfile::tempdir().unwrap();
        let registry = Registry::open(&Location::Sqlite(directory.path().join("registry.db"))).await.unwrap();
        let keys = Keys::load_or_create(&directory.path().join("key")).unwrap();
        let (engine, token) = (Engine::new(registry, keys, Patience::default(), CODE_LIFE), new_token_secret());
        engine.install_admin_token(&token).await.unwrap();

        let code = engine.new_sign_in_code(&token);
        let session = engine.redeem_sign_in_code(code.expose()).await.unwrap();
        assert_eq!(engine.resume_session(session.expose()).await.unwrap().name(), "admin");
        assert!(matches!(engine.redeem_sign_in_code(code.expose()).await, Err(Error::Unauthenticated)));

        let over = engine.seal_session(token.expose(), Timestamp::now() - Duration::from_secs(1)).unwrap();
        assert!(matches!(engine.resume_session(over.expose()).await, Err(Error::Unauthenticated)));
    }
}
