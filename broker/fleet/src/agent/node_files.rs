//! A node's files: the operator's base, the file that Kafka reads, and the agent's memory beside it.

use std::fs::File;
use std::path::{Path, PathBuf};

use kafconf_validator::{Settings, overlay};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::AgentError;
use super::base::{Base, trimmed};
use crate::files::{self, FileError};

/// The two files that the operator names.
#[derive(Clone, Debug)]
pub struct NodeFiles {
    /// Read, and never written.
    pub base: PathBuf,
    /// What Kafka is started with.
    pub config: PathBuf,
}

/// What an agent must not forget, as `CONFIG.kafconf-state`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct State {
    /// What we last laid over the base.
    pub written: Settings,
    /// The SHA-256 of the file that we last wrote.
    pub written_hash: Option<String>,
    /// What lay over the base when Kafka last started.
    pub started: Settings,
    /// Whether the config file has been replaced since Kafka last started.
    pub replaced: bool,
    /// The token of the last restart that we took on, and how far that got.
    pub restart: Option<String>,
    pub phase: RestartPhase,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum RestartPhase {
    #[default]
    Done,
    Stopping,
    Starting,
}

/// A node's files, open and locked against a second agent.
pub(super) struct Keeper {
    pub paths: NodeFiles,
    pub base: Base,
    pub state: State,
    /// What `state.written` has become if somebody edited the config file.
    edited: Option<Settings>,
    lock: File,
}

impl NodeFiles {
    /// The config file's path with `suffix` added.
    pub(super) fn beside(&self, suffix: &str) -> PathBuf {
        let mut path = self.config.clone().into_os_string();
        path.push(suffix);
        path.into()
    }

    fn state(&self) -> PathBuf {
        self.beside(".kafconf-state")
    }

    /// Readies the config file for a start that no agent makes, and notes that start.
    ///
    /// Returns whether a revision has put settings in it.
    pub(crate) async fn prepare_start(&self) -> Result<bool, AgentError> {
        let mut keeper = Keeper::open(self.clone())?;
        keeper.refresh().await?;
        keeper.note_start(RestartPhase::Done).await?;
        Ok(!keeper.written().is_empty())
    }
}

impl Keeper {
    pub fn open(paths: NodeFiles) -> Result<Self, AgentError> {
        let base = Base::new(files::read(&paths.base)?);
        if paths.config.canonicalize().is_ok_and(|config| paths.base.canonicalize().is_ok_and(|base| base == config)) {
            return Err(AgentError::SameFile);
        }
        let lock = files::try_lock(&paths.beside(".kafconf-lock"))?;
        let lock = lock.ok_or_else(|| AgentError::AlreadyRunning(paths.config.clone()))?;
        let stored = files::read_if_present(&paths.state())?.map(|bytes| serde_json::from_slice(&bytes));
        let state = stored.transpose().map_err(|cause| AgentError::Damaged { path: paths.state(), cause })?;
        Ok(Self { paths, base, state: state.unwrap_or_default(), edited: None, lock })
    }

    /// Our settings as they stand in the config file.
    pub fn written(&self) -> &Settings {
        self.edited.as_ref().unwrap_or(&self.state.written)
    }

    /// Rereads both files. A change of the base passes into the config file, unless that has been edited by hand:
    /// such an edit is drift, which only a rollout repairs.
    pub async fn refresh(&mut self) -> Result<(), FileError> {
        let bytes = files::read(&self.paths.base)?;
        if bytes != self.base.bytes {
            self.base = Base::new(bytes);
        }
        let is_ours = |config: &[u8]| config == self.base.bytes && self.state.written.is_empty();
        match files::read_if_present(&self.paths.config)? {
            Some(config) if Some(hash(&config)) != self.state.written_hash && !is_ours(&config) => {
                let mut on_disk = trimmed(&config);
                on_disk.retain(|key, _| self.state.written.contains_key(key));
                self.edited = Some(on_disk);
                Ok(())
            }
            _ => self.write(self.state.written.clone()).await,
        }
    }

    /// Makes the config file the base with `settings` on top, and nothing else.
    pub async fn write(&mut self, settings: Settings) -> Result<(), FileError> {
        let NodeFiles { base, config } = &self.paths;
        let wanted = overlay(&self.base.bytes, &settings);
        let mut state = State { written: settings, written_hash: Some(hash(&wanted)), ..self.state.clone() };
        let present = files::read_if_present(config)?;
        if present.as_ref() != Some(&wanted) {
            let like = if present.is_some() { config } else { base };
            if let Some(present) = present.filter(|_| !state.replaced) {
                files::replace(&self.paths.beside(".last-started"), present, like).await?;
                state.replaced = true;
            }
            // The file may be a link into the operator's own tree, which must stay one.
            files::replace(&config.canonicalize().unwrap_or_else(|_| config.clone()), wanted, like).await?;
        }
        self.edited = None;
        self.save(state).await
    }

    /// Notes that Kafka starts with the file as it is.
    pub async fn note_start(&mut self, phase: RestartPhase) -> Result<(), FileError> {
        self.save(State { started: self.written().clone(), replaced: false, phase, ..self.state.clone() }).await
    }

    /// The state changes in memory only once it is on disk.
    pub async fn save(&mut self, state: State) -> Result<(), FileError> {
        if state != self.state {
            let json = serde_json::to_vec_pretty(&state).expect("maps of strings are JSON");
            files::replace(&self.paths.state(), json, Path::new("")).await?;
            self.state = state;
        }
        Ok(())
    }
}

impl Drop for Keeper {
    /// A child that another thread is spawning shares the descriptor for a moment, so closing it is not enough.
    fn drop(&mut self) {
        let _ = self.lock.unlock();
    }
}

fn hash(bytes: &[u8]) -> String {
    hex::encode(Sha256::digest(bytes))
}
