//! Small file operations that the agent and the launcher share.

use std::fs::{self, File, OpenOptions, TryLockError};
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, fchown};
use std::path::{Path, PathBuf};

/// A file operation that failed.
#[derive(Debug, thiserror::Error)]
#[error("cannot {action} {}: {cause}", path.display())]
pub struct FileError {
    action: &'static str,
    path: PathBuf,
    cause: io::Error,
}

/// For `map_err`: names what was being done to which file.
pub(crate) fn failed(action: &'static str, path: &Path) -> impl FnOnce(io::Error) -> FileError {
    move |cause| FileError { action, path: path.to_owned(), cause }
}

pub(crate) fn read(path: &Path) -> Result<Vec<u8>, FileError> {
    fs::read(path).map_err(failed("read", path))
}

/// The file's bytes, or `None` if there is no such file.
pub(crate) fn read_if_present(path: &Path) -> Result<Option<Vec<u8>>, FileError> {
    match fs::read(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        other => other.map(Some).map_err(failed("read", path)),
    }
}

/// Replaces `path` so that a crash leaves the old bytes or the new ones, and the new ones once this returns.
///
/// The file gets the mode and owner of `like`, if that exists, and is otherwise private.
pub(crate) async fn replace(target: &Path, bytes: impl Into<Vec<u8>>, like: &Path) -> Result<(), FileError> {
    let (path, bytes, like) = (target.to_owned(), bytes.into(), like.to_owned());
    let write = move || {
        let directory = path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."));
        let mut file = tempfile::Builder::new().prefix(".kafconf-").tempfile_in(directory)?;
        if let Ok(model) = fs::metadata(like) {
            // Only root may give a file away; anybody else keeps at least the group, if they belong to it.
            let _ = fchown(&file, Some(model.uid()), Some(model.gid())).or(fchown(&file, None, Some(model.gid())));
            file.as_file().set_permissions(model.permissions())?;
        }
        file.write_all(&bytes)?;
        file.as_file().sync_all()?;
        file.persist(&path)?;
        File::open(directory)?.sync_all()
    };
    let written = tokio::task::spawn_blocking(write).await;
    // Only the kind is kept: with the temporary file's random name in it, every retry would look like a new error.
    let written = written.unwrap_or_else(|error| Err(error.into())).map_err(|error| error.kind().into());
    written.map_err(failed("write", target))
}

/// Options that create a missing file for its owner alone.
pub(crate) fn private() -> OpenOptions {
    let mut options = File::options();
    options.create(true).truncate(false).mode(0o600);
    options
}

/// Takes the lock on `path`, or returns `None` if another process has it. It lasts until the file is closed.
pub(crate) fn try_lock(path: &Path) -> Result<Option<File>, FileError> {
    let file = private().read(true).write(true).open(path);
    let file = file.map_err(failed("open", path))?;
    match file.try_lock() {
        Ok(()) => Ok(Some(file)),
        Err(TryLockError::WouldBlock) => Ok(None),
        Err(TryLockError::Error(error)) => Err(failed("lock", path)(error)),
    }
}

pub(crate) fn length(path: &Path) -> u64 {
    fs::metadata(path).map_or(0, |file| file.len())
}

/// The whole lines in the last MiB of a log from byte `from` on; nothing if it cannot be read.
pub(crate) fn end_of(path: &Path, from: u64) -> String {
    const WINDOW: u64 = 1 << 20;
    let read = || {
        let mut file = File::open(path)?;
        let length = file.metadata()?.len();
        // A log that has become shorter has been rotated.
        let from = if from <= length { from.max(length.saturating_sub(WINDOW)) } else { length.saturating_sub(WINDOW) };
        let mut reader = BufReader::new(&mut file);
        if from > 0 {
            reader.seek(SeekFrom::Start(from - 1))?;
            reader.skip_until(b'\n')?;
        }
        let mut bytes = Vec::new();
        reader.take(WINDOW).read_to_end(&mut bytes)?;
        io::Result::Ok(String::from_utf8_lossy(&bytes).into_owned())
    };
    read().unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_end_of_a_log_never_begins_in_mid_line() {
        let log = tempfile::NamedTempFile::new().unwrap();
        fs::write(&log, "first\nsecond\n").unwrap();
        let ends = [0, 3, 6, 13, 99].map(|from| end_of(log.path(), from));
        assert_eq!(ends, ["first\nsecond\n", "second\n", "second\n", "", "first\nsecond\n"]);
    }
}
