//! Reading a user's file, up to its limit.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use kafconf_validator::MAX_BYTES;

use crate::failure::Failure;
use crate::output;

/// A document of the file at `path`, with the settings of the file that it includes, and the file that then has them.
/// If that file cannot be read, as when a build writes it, the document says that its settings are unknown.
pub fn with_include(path: &Path, document: kafconf_forms::Document) -> (PathBuf, kafconf_forms::Document) {
    let included = document.include().map(|name| path.with_file_name(name));
    let is_plain_file = |path: &PathBuf| path.symlink_metadata().is_ok_and(|found| found.is_file());
    match included.filter(is_plain_file).and_then(|path| Some((read(&path).ok()?, path))) {
        Some((bytes, path)) => (path, document.including(&bytes)),
        None => (path.to_owned(), document),
    }
}

/// What a file is called in a message.
pub fn label(path: &str) -> String {
    output::clean(if path == "-" { "standard input" } else { path }).into_owned()
}

/// A file's bytes, or standard input's for `-`. It stops early on one that is too large, such as a device.
pub fn read(path: &Path) -> Result<Vec<u8>, Failure> {
    let bytes = read_past_limit(path)?;
    check_size(path, &bytes)?;
    Ok(bytes)
}

pub fn check_size(path: &Path, bytes: &[u8]) -> Result<(), Failure> {
    if bytes.len() > MAX_BYTES {
        let message = format!("{} is larger than the limit of 1 MiB", label(&path.to_string_lossy()));
        return Err(Failure::refused(message).help("check that it is a properties file"));
    }
    Ok(())
}

/// The same, but a file that is too large comes back cut one byte past its limit, which is higher for a log.
pub fn read_past_limit(path: &Path) -> Result<Vec<u8>, Failure> {
    let read = || -> io::Result<Vec<u8>> {
        let mut source: Box<dyn Read> = if path == "-" { Box::new(io::stdin()) } else { Box::new(File::open(path)?) };
        // Room for a usual file, so that one read takes it all.
        let mut bytes = Vec::with_capacity(4096);
        source.by_ref().take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes)?;
        if bytes.len() > MAX_BYTES && kafconf_forms::may_be_log(&path.to_string_lossy(), &bytes) {
            source.take((kafconf_forms::MAX_LOG_BYTES - MAX_BYTES) as u64).read_to_end(&mut bytes)?;
        }
        Ok(bytes)
    };
    read().map_err(|error| Failure::unreadable(path, &error))
}
