//! How the command line finds a service on the same machine.
//!
//! A service announces itself in a file that only its user can read, and holds a lock on that file while it runs. An
//! unlocked file is stale and is passed over, so a token never goes to whoever has taken the port since.

use std::fs::{self, DirBuilder, File, OpenOptions, TryLockError};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::PathBuf;
use std::{env, process};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::Secret;

/// A service that this user runs on this machine.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LocalService {
    pub url: String,
    pub token: Secret,
    /// The certificate that it serves, if it speaks HTTPS.
    pub certificate: Option<PathBuf>,
    pub data_dir: PathBuf,
    pub started_at: Timestamp,
}

/// Keeps a service findable until it is dropped.
#[derive(Debug)]
pub struct Announcement {
    path: PathBuf,
    _locked: File,
}

/// Where a service keeps its data unless told otherwise: `$XDG_DATA_HOME/kafconf`.
pub fn default_data_dir() -> PathBuf {
    base_dir("XDG_DATA_HOME", ".local/share").unwrap_or_else(|| PathBuf::from("kafconf-data"))
}

/// The services that are running, the last one started first.
pub fn running() -> Vec<LocalService> {
    let mut services: Vec<LocalService> = announcements()
        .filter(|(_, file)| is_held(file))
        .filter_map(|(_, file)| serde_json::from_reader(io::BufReader::new(file)).ok())
        .collect();
    services.sort_by_key(|service| std::cmp::Reverse(service.started_at));
    services
}

impl LocalService {
    pub fn announce(&self) -> io::Result<Announcement> {
        let directory = directory().ok_or_else(|| io::Error::other("neither XDG_STATE_HOME nor HOME is set"))?;
        DirBuilder::new().recursive(true).mode(0o700).create(&directory)?;
        for (stale, _) in announcements().filter(|(_, file)| !is_held(file)) {
            let _ = fs::remove_file(stale);
        }
        // Locked and written under another name, so that nobody sees it half made and takes it for stale.
        let draft = directory.join(format!("{}-{}.new", process::id(), self.started_at.as_nanosecond()));
        let mut file = OpenOptions::new().write(true).create_new(true).mode(0o600).open(&draft)?;
        file.lock()?;
        file.write_all(&serde_json::to_vec(self)?)?;
        let path = draft.with_extension("json");
        fs::rename(draft, &path)?;
        Ok(Announcement { path, _locked: file })
    }
}

impl Drop for Announcement {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
    }
}

fn announcements() -> impl Iterator<Item = (PathBuf, File)> {
    let entries = directory().and_then(|directory| fs::read_dir(directory).ok()).into_iter().flatten();
    entries
        .filter_map(|entry| Some(entry.ok()?.path()))
        .filter(|path| path.extension().is_some_and(|extension| extension == "json"))
        .filter_map(|path| File::open(&path).ok().map(|file| (path, file)))
}

fn is_held(file: &File) -> bool {
    matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock))
}

fn directory() -> Option<PathBuf> {
    Some(base_dir("XDG_STATE_HOME", ".local/state")?.join("services"))
}

fn base_dir(variable: &str, under_home: &str) -> Option<PathBuf> {
    let set = env::var_os(variable).map(PathBuf::from).filter(|path| path.is_absolute());
    Some(set.or_else(|| Some(env::home_dir()?.join(under_home)))?.join("kafconf"))
}
