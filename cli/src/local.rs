//! How the CLI finds a service that the same user runs on this machine, with no token to copy.
//!
//! Each running service keeps a private note in the user's state directory and holds a lock on it. A note that
//! nobody locks was left by a crash: it is ignored, so its token never goes to whoever has the port now.

use std::fs::{self, DirBuilder, File, TryLockError};
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;

const SUFFIX: &str = ".json";

/// What a client needs to reach a service on this machine.
#[derive(Serialize, Deserialize)]
pub struct LocalService {
    pub url: String,
    pub token: String,
    /// The service's own certificate, when it serves TLS.
    pub certificate: Option<PathBuf>,
}

/// Keeps a service findable until it is dropped.
pub struct Announcement {
    _note: NamedTempFile,
}

impl LocalService {
    /// Lets this user's commands find the service.
    pub fn announce(&self) -> io::Result<Announcement> {
        self.announce_in(&notes_dir().ok_or_else(|| io::Error::other("neither XDG_STATE_HOME nor HOME is set"))?)
    }

    /// The services that run now.
    pub fn running() -> Vec<Self> {
        notes_dir().map(|dir| Self::running_in(&dir)).unwrap_or_default()
    }

    fn announce_in(&self, dir: &Path) -> io::Result<Announcement> {
        DirBuilder::new().recursive(true).mode(0o700).create(dir)?;
        // A temporary file is readable by its owner alone.
        let note = tempfile::Builder::new().prefix("service-").suffix(SUFFIX).tempfile_in(dir)?;
        note.as_file().lock()?;
        serde_json::to_writer(note.as_file(), self)?;
        Ok(Announcement { _note: note })
    }

    fn running_in(dir: &Path) -> Vec<Self> {
        let paths = fs::read_dir(dir).into_iter().flatten().flatten().map(|entry| entry.path());
        paths.filter(|path| path.to_string_lossy().ends_with(SUFFIX)).filter_map(|path| Self::read(&path)).collect()
    }

    fn read(path: &Path) -> Option<Self> {
        let file = File::open(path).ok()?;
        // A note is locked before it is written, so one that parses and is not locked has lost its service.
        let service = serde_json::from_reader(io::BufReader::new(&file)).ok()?;
        match file.try_lock_shared() {
            Err(TryLockError::WouldBlock) => Some(service),
            Err(TryLockError::Error(_)) => None,
            Ok(()) => {
                let _ = fs::remove_file(path);
                None
            }
        }
    }
}

fn notes_dir() -> Option<PathBuf> {
    let state = std::env::var_os("XDG_STATE_HOME").map(PathBuf::from).filter(|dir| dir.is_absolute());
    Some(state.or_else(|| Some(std::env::home_dir()?.join(".local/state")))?.join("kafconf/running"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_running_service_is_found() {
        let dir = tempfile::tempdir().unwrap();
        let service = |url: &str| LocalService { url: url.into(), token: "secret".into(), certificate: None };
        let crashed = dir.path().join("service-crashed.json");
        fs::write(&crashed, serde_json::to_vec(&service("http://127.0.0.1:1")).unwrap()).unwrap();

        let announcement = service("http://127.0.0.1:2").announce_in(dir.path()).unwrap();
        let found: Vec<_> = LocalService::running_in(dir.path()).into_iter().map(|service| service.url).collect();
        assert_eq!(found, ["http://127.0.0.1:2"]);
        assert!(!crashed.exists());

        drop(announcement);
        assert!(LocalService::running_in(dir.path()).is_empty());
    }
}
