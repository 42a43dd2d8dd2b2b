//! Keeps the config file the base with our settings on top, and never makes it one that Kafka would not start from.

use std::fs::File;
use std::path::Path;

use kafconf_planner::{FileReport, NodeId};
use kafconf_validator::{HIDDEN, Settings};
use sha2::{Digest, Sha256};

use super::error::AgentError;
use super::node_files::NodeFiles;
use super::properties::Properties;
use super::state::{FailedBase, RestartPhase, Start, State};
use crate::files::{self, FileError};

/// A node's files, open and locked against a second agent.
pub(super) struct Keeper {
    node: NodeId,
    pub paths: NodeFiles,
    /// Always true of the files, even while it cannot be stored.
    pub state: State,
    /// The state as it is on disk, if it is.
    stored: Option<State>,
    /// The operator's base file as it was last read, or why it could not be.
    offered: Result<Properties, String>,
    /// The config file as it was last read or written.
    config: Option<Properties>,
    pub report: FileReport,
    /// The state that the files were last judged by. Judging them again is of no use until something changes.
    judged: Option<State>,
    lock: File,
}

impl Keeper {
    pub fn open(node: NodeId, paths: NodeFiles) -> Result<Self, AgentError> {
        if paths.are_the_same() {
            return Err(AgentError::SameFile);
        }
        let lock = files::try_lock(&paths.beside(".kafconf-lock"))?;
        let lock = lock.ok_or_else(|| AgentError::AlreadyRunning(paths.config.clone()))?;
        let stored = files::read_if_present(&paths.state())?.map(|bytes| serde_json::from_slice::<State>(&bytes));
        let stored = stored.transpose().map_err(|cause| AgentError::Damaged { path: paths.state(), cause })?;
        let mut state = stored.clone().unwrap_or_default();
        let has_good_base =
            state.base_path.as_ref() == Some(&paths.base) && state.base.check_identity(node, &paths.base).is_ok();
        if !has_good_base {
            state.base = Properties::new(files::read(&paths.base)?);
            state.base.check_identity(node, &paths.base)?;
            state.base_path = Some(paths.base.clone());
        }
        let config = files::read_if_present(&paths.config)?.map(Properties::new);
        let offered = Ok(state.base.clone());
        Ok(Self { node, paths, state, stored, offered, config, report: FileReport::default(), judged: None, lock })
    }

    /// Whether an agent has ever worked on these files.
    pub fn is_set_up(&self) -> bool {
        self.stored.is_some()
    }

    /// Our settings as they stand in the config file. A secret that somebody has typed there stays on the host.
    pub fn written(&self) -> Settings {
        let Some(edited) = self.hand_edited() else { return self.state.written.clone() };
        let mut on_disk = edited.shared();
        on_disk.retain(|key, _| self.state.written.contains_key(key));
        for (key, ours) in self.state.written.iter().filter(|(key, ours)| edited.settings.get(*key) == Some(ours)) {
            on_disk.insert(key.clone(), ours.clone());
        }
        on_disk
    }

    /// The file that says where the process listens and keeps its data.
    pub fn running_file(&self) -> &Properties {
        self.state.last_start.as_ref().map_or(&self.state.base, |start| &start.file)
    }

    /// `text` without anything that any of the node's files withholds.
    pub fn redact(&self, text: &str) -> String {
        let files =
            [Some(&self.state.base), self.offered.as_ref().ok(), self.config.as_ref(), Some(self.running_file())];
        files.into_iter().flatten().fold(text.to_owned(), |text, file| file.redact(&text))
    }

    /// Rereads both files. A good base passes into the config file, unless that has been edited by hand: such an edit
    /// is drift, which only a rollout repairs.
    pub async fn refresh(&mut self) -> Result<(), FileError> {
        let offered = files::read(&self.paths.base).map(Properties::new).map_err(|error| error.to_string());
        self.take_in(offered).await
    }

    /// As [`Self::refresh`], but an edit of the base has to wait.
    pub async fn refresh_without_base(&mut self) -> Result<(), FileError> {
        self.take_in(self.offered.clone()).await
    }

    async fn take_in(&mut self, offered: Result<Properties, String>) -> Result<(), FileError> {
        let config = files::read_if_present(&self.paths.config)?.map(Properties::new);
        if offered == self.offered && config == self.config && self.judged.as_ref() == Some(&self.state) {
            return self.store().await;
        }
        (self.offered, self.config, self.judged) = (offered, config, None);
        let settings = self.state.written.clone();
        let (base, refusal) = self.choose_base(&settings);
        let wanted = base.with(&settings);
        let is_untouched = self.hand_edited().is_none() || self.config.as_ref() == Some(&wanted);
        let mut replaced = Ok(());
        if is_untouched && self.harm(&wanted).is_none() {
            replaced = self.replace(base, settings).await;
        } else {
            self.state.base = base;
        }
        self.judge(refusal);
        replaced?;
        self.judged = Some(self.state.clone());
        self.store().await
    }

    /// Makes the config file the base with `settings` on top, and nothing else.
    pub async fn write(&mut self, mut settings: Settings) -> Result<(), AgentError> {
        // The service hands back what we reported for the keys that it does not change.
        for (key, value) in settings.iter_mut().filter(|(_, value)| *value == HIDDEN) {
            if let Some(ours) = self.state.written.get(key) {
                value.clone_from(ours);
            }
        }
        let (base, refusal) = self.choose_base(&settings);
        if let Some(fault) = self.harm(&base.with(&settings)) {
            return Err(AgentError::Unbootable { path: self.paths.config.clone(), fault });
        }
        self.replace(base, settings).await?;
        self.judge(refusal);
        Ok(self.store().await?)
    }

    /// Makes the config file again what was judged before the stop. A hook, or a package that it installs, may edit it.
    pub async fn undo_hand_edits(&mut self) -> Result<(), FileError> {
        self.refresh_without_base().await?;
        if self.hand_edited().is_some() {
            tracing::warn!(config = %self.paths.config.display(), "an edit made during the restart is undone");
            self.replace(self.state.base.clone(), self.state.written.clone()).await?;
        }
        Ok(())
    }

    /// Notes that Kafka starts with the file as it is.
    pub fn note_start(&mut self) {
        let Some(file) = self.config.clone() else { return };
        let base = self.hand_edited().unwrap_or(&self.state.base).clone();
        self.state.started = self.written();
        self.state.replaced = false;
        self.state.last_start = Some(Start { file, base, seen: true });
        self.judge(self.report.refused_base.clone());
    }

    /// Notes what a process that we did not see start has most likely read.
    pub fn adopt_start(&mut self) {
        if self.state.last_start.is_some() {
            return;
        }
        // Earlier agents set that file aside when they first replaced it.
        let set_aside = if self.state.replaced { files::read(&self.paths.last_started()).ok() } else { None };
        let Some(file) = set_aside.map(Properties::new).or(self.config.clone()) else { return };
        let is_from_base = file == self.state.base.with(&self.state.started);
        let base = if is_from_base { self.state.base.clone() } else { file.clone() };
        self.state.last_start = Some(Start { file, base, seen: false });
    }

    /// Whether the file of the last start is known to work.
    pub fn has_served(&self) -> bool {
        self.state
            .served
            .as_ref()
            .zip(self.state.last_start.as_ref())
            .is_some_and(|(served, last)| served.file == last.file)
    }

    /// Notes that Kafka serves with the file of its last start.
    pub async fn note_served(&mut self) -> Result<(), FileError> {
        if self.has_served() {
            return Ok(());
        }
        let Some(start) = self.state.last_start.clone() else { return Ok(()) };
        files::replace(&self.paths.last_started(), start.file.bytes.clone(), &self.paths.config).await?;
        if self.state.failed_base.as_ref().is_some_and(|failed| failed.base == start.base) {
            self.state.failed_base = None;
        }
        self.state.served = Some(start);
        self.store().await
    }

    /// Whether the config file is the very one with which Kafka has just failed to come up.
    pub fn would_fail_again(&self) -> bool {
        !self.has_served() && self.state.last_start.as_ref().map(|start| &start.file) == self.config.as_ref()
    }

    /// Goes back to the file with which Kafka last served, if that had another base. Returns whether it had.
    ///
    /// It is the whole file and not its base: our settings of that time may have hidden a short retention there, or
    /// stood for a long one that has since moved into the base.
    pub async fn fall_back(&mut self, cause: String) -> Result<bool, AgentError> {
        let Some(served) = self.state.served.as_ref().filter(|served| served.base.settings != self.state.base.settings)
        else {
            return Ok(false);
        };
        let failed = FailedBase { base: self.state.base.clone(), cause };
        self.replace(served.file.clone(), self.state.written.clone()).await?;
        self.state.failed_base = Some(failed);
        self.judge(self.choose_base(&self.state.written).1);
        Ok(true)
    }

    /// Stores the state, if it has changed.
    pub async fn store(&mut self) -> Result<(), FileError> {
        if self.stored.as_ref() != Some(&self.state) {
            let json = serde_json::to_vec_pretty(&self.state).map_err(std::io::Error::from);
            let json = json.map_err(files::failed("write", &self.paths.state()))?;
            files::replace(&self.paths.state(), json, Path::new("")).await?;
            self.stored = Some(self.state.clone());
        }
        Ok(())
    }

    /// The config file, if it is not as we left it.
    fn hand_edited(&self) -> Option<&Properties> {
        let config = self.config.as_ref()?;
        let is_ours = Some(hash(&config.bytes)) == self.state.written_hash;
        let is_the_base = *config == self.state.base && self.state.written.is_empty();
        if is_ours || is_the_base { None } else { Some(config) }
    }

    /// The base to lay `settings` over, and why that is not the operator's present one, if it is not fit.
    fn choose_base(&self, settings: &Settings) -> (Properties, Option<String>) {
        let in_use = &self.state.base;
        let offered = match &self.offered {
            Ok(offered) => offered,
            Err(unreadable) => return (in_use.clone(), Some(unreadable.clone())),
        };
        if let Err(stranger) = offered.check_identity(self.node, &self.paths.base) {
            return (in_use.clone(), Some(stranger.to_string()));
        }
        if let Some(failed) = self.state.failed_base.as_ref().filter(|failed| failed.base == *offered) {
            return (in_use.clone(), Some(format!("Kafka did not come up with it: {}", failed.cause)));
        }
        let Some(fault) = self.fault(&offered.with(settings)) else { return (offered.clone(), None) };
        // Our settings may have hidden a bad value of the base in use, so the file that served is tried too.
        let older = [Some(in_use), self.state.served.as_ref().map(|served| &served.file)];
        let good = older.into_iter().flatten().find(|base| self.fault(&base.with(settings)).is_none());
        (good.unwrap_or(in_use).clone(), Some(fault))
    }

    /// Why Kafka would not start from `file`.
    fn fault(&self, file: &Properties) -> Option<String> {
        let served = self.state.served.as_ref().map(|served| &served.file);
        Some(self.redact(&file.start_fault(served)?))
    }

    /// The fault of `file`, if the config file that it would replace has none.
    fn harm(&self, file: &Properties) -> Option<String> {
        let present = self.config.as_ref().filter(|present| *present != file)?;
        let fault = self.fault(file)?;
        if self.fault(present).is_some() { None } else { Some(fault) }
    }

    async fn replace(&mut self, base: Properties, settings: Settings) -> Result<(), FileError> {
        let wanted = base.with(&settings);
        let NodeFiles { base: base_path, config } = &self.paths;
        if self.config.as_ref() != Some(&wanted) {
            let like = if self.config.is_some() { config } else { base_path };
            // The file may be a link into the operator's own tree, which must stay one.
            let target = config.canonicalize().unwrap_or_else(|_| config.clone());
            files::replace(&target, wanted.bytes.clone(), like).await?;
            self.state.replaced = true;
        }
        (self.state.base, self.state.written, self.state.written_hash) = (base, settings, Some(hash(&wanted.bytes)));
        self.config = Some(wanted);
        Ok(())
    }

    /// Brings the report up to date.
    fn judge(&mut self, refused_base: Option<String>) {
        if refused_base != self.report.refused_base
            && let Some(why) = &refused_base
        {
            tracing::error!(base = %self.paths.base.display(), "the base file is not used: {why}");
        }
        let ours = self.state.base.with(&self.state.written);
        let at_start = self.state.last_start.as_ref().map(|start| start.file.differences(&ours));
        self.report = FileReport {
            refused_base,
            edited: self.hand_edited().map(|edited| edited.differences(&ours)).unwrap_or_default(),
            unbootable: self.config.as_ref().and_then(|config| self.fault(config)),
            at_start: at_start.unwrap_or_default(),
            start_seen: self.state.last_start.as_ref().is_some_and(|start| start.seen),
        };
    }
}

impl Drop for Keeper {
    /// A child that another thread is spawning shares the descriptor for a moment, so closing it is not enough.
    fn drop(&mut self) {
        let _ = self.lock.unlock();
    }
}

/// Readies the config file for a start that no agent makes, and notes that start.
///
/// Returns whether a revision has put settings in it.
pub(crate) async fn prepare_start(node: NodeId, files: &NodeFiles) -> Result<bool, AgentError> {
    let mut keeper = Keeper::open(node, files.clone())?;
    keeper.refresh().await?;
    keeper.note_start();
    keeper.state.phase = RestartPhase::Done;
    keeper.store().await?;
    Ok(!keeper.written().is_empty())
}

fn hash(bytes: &[u8]) -> String {
    hex::encode(Sha256::digest(bytes))
}
