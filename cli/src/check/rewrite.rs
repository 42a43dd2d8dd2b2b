//! Replaces a user's file so that it is at all times either the old one or the new.

use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, fchown};
use std::path::Path;

use tempfile::NamedTempFile;

use crate::failure::Failure;

/// Keeps the file's owner and mode, and writes through a symbolic link.
pub fn replace(path: &Path, bytes: &[u8]) -> Result<(), Failure> {
    write(path, bytes).map_err(|error| {
        let failure = Failure::usage(format!("cannot rewrite {}: {error}", path.display()));
        failure.help("it is unchanged; --fix needs to write both the file and its directory")
    })
}

fn write(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let target = path.canonicalize()?;
    let old = target.metadata()?;
    if !old.is_file() || old.permissions().readonly() {
        return Err(io::Error::other("it is not a writable file"));
    }
    let mut new = NamedTempFile::new_in(target.parent().unwrap_or(&target))?;
    new.write_all(bytes)?;
    fchown(new.as_file(), Some(old.uid()), Some(old.gid()))?;
    new.as_file().set_permissions(old.permissions())?;
    new.as_file().sync_all()?;
    new.persist(&target)?;
    Ok(())
}
