//! `kafconf backup` and `kafconf restore`.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use kafconf_openapi::phrases::count;
use kafconf_openapi::{RestoreQuery, Restored};
use serde_json::json;

use crate::failure::{Exit, Failure, Outcome};
use crate::output::{self, FormatArg, Tone};
use crate::service;

#[derive(clap::Args)]
pub struct BackupArgs {
    /// The file to write; one that exists is replaced only once the new backup is whole
    file: PathBuf,
    #[command(flatten)]
    format: FormatArg,
}

#[derive(clap::Args)]
pub struct RestoreArgs {
    /// A file from `kafconf backup`
    file: PathBuf,
    /// Discard the configurations, clusters and rollouts that the service has now
    #[arg(long)]
    replace: bool,
    #[command(flatten)]
    format: FormatArg,
}

pub async fn backup(BackupArgs { file, format }: BackupArgs) -> Outcome {
    let unwritable = |error: io::Error| {
        Failure::usage(format!("cannot write {}: {}", file.display(), error.kind()))
            .help("name a file in a directory that exists, has room and may be written")
    };
    if fs::metadata(&file).is_ok_and(|existing| !existing.is_file()) {
        return Err(Failure::usage(format!("{} is not a regular file", file.display())).help("name one for the backup"));
    }
    let client = service::connect()?;
    // A temporary file is readable by its owner alone, and stays so.
    let directory = file.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let mut draft = tempfile::NamedTempFile::new_in(directory).map_err(unwritable)?;
    let (mut download, mut bytes) = (client.backup().await?, 0);
    while let Some(piece) = download.chunk().await? {
        draft.write_all(&piece).map_err(unwritable)?;
        bytes += piece.len();
    }
    draft.as_file().sync_all().map_err(unwritable)?;
    draft.persist(&file).map_err(|error| unwritable(error.error))?;
    let name = file.display().to_string();
    format.print(&json!({"file": name, "bytes": bytes}), |_| {
        format!(
            "Saved {} ({bytes} bytes).\nThe credentials in it stay encrypted: keep the service's key file too.",
            output::clean(&name)
        )
    });
    Ok(Exit::Fine)
}

pub async fn restore(RestoreArgs { file, replace, format }: RestoreArgs) -> Outcome {
    let backup = fs::read(&file).map_err(|error| Failure::unreadable(&file, &error))?;
    let restored = service::connect()?.restore(backup, &RestoreQuery { replace }).await?;
    format.print(&restored, summary);
    Ok(Exit::Fine)
}

fn summary(restored: &Restored) -> String {
    let counts = [
        (restored.configurations, "configuration"),
        (restored.revisions, "revision"),
        (restored.clusters, "cluster"),
        (restored.rollouts, "rollout"),
        (restored.tokens, "token"),
    ];
    let mut text = format!("Restored {}.", counts.map(|(number, noun)| count(number as usize, noun)).join(", "));
    for warning in &restored.warnings {
        text += &format!("\n{} {}", Tone::Warn.paint("warning:"), output::clean(warning));
    }
    text
}
