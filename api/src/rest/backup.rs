//! `/v1/backup` and `/v1/restore`.
//!
//! Both go through a file without a name, so that neither memory nor a database transaction waits on the network.

use std::fs::File;
use std::io::{self, BufReader, BufWriter, Read, Seek, Write};

use axum::body::{Body, HttpBody};
use axum::extract::State;
use axum::http::header;
use axum::response::IntoResponse;
use http_body_util::BodyExt;
use kafconf_engine::{Error, RegistryError};
use kafconf_openapi::limits::BACKUP_BYTES;
use kafconf_openapi::{BACKUP_CONTENT_TYPE, RestoreQuery, Restored};

use super::extract::{Auth, Json, Query};
use super::operation::{Operation, operations};
use crate::problem::{Failure, Reply};
use crate::{App, body};

pub(super) fn routes() -> Vec<Operation> {
    operations![backup, restore]
}

/// Download the registry as it is at one moment.
///
/// Tokens are in it as hashes, and credentials stay encrypted.
#[utoipa::path(get, path = "/v1/backup", tag = "operations", security(("token" = ["admin"])),
    responses((status = 200, description = "The backup.", content(("application/octet-stream")))))]
async fn backup(Auth(caller): Auth, State(app): State<App>) -> Reply<impl IntoResponse> {
    let mut file = spool()?;
    app.engine.backup(&caller, &mut BufWriter::new(&file)).await?;
    let length = file.stream_position().and_then(|length| file.rewind().map(|()| length)).map_err(no_room)?;
    let pieces = std::iter::from_fn(move || {
        let mut piece = Vec::new();
        (&file).take(256 << 10).read_to_end(&mut piece).map(|read| (read > 0).then_some(piece)).transpose()
    });
    let headers = [(header::CONTENT_TYPE, BACKUP_CONTENT_TYPE), (header::CACHE_CONTROL, "no-store")];
    Ok((headers, [(header::CONTENT_LENGTH, length)], Body::from_stream(futures_util::stream::iter(pieces))))
}

/// Restore a backup, whole or not at all.
///
/// Tokens and audit entries are added to those that the service has. Rollouts that were under way are given up.
#[utoipa::path(post, path = "/v1/restore", tag = "operations", security(("token" = ["admin"])), params(RestoreQuery),
    request_body(description = "A backup.", content(("application/octet-stream"))),
    responses((status = 200, description = "It is restored.", body = Restored),
        (status = 409, description = "`not-empty` or `rollout-in-progress`"),
        (status = 422, description = "`invalid-backup`")))]
async fn restore(
    Auth(caller): Auth,
    State(app): State<App>,
    Query(query): Query<RestoreQuery>,
    mut upload: Body,
) -> Reply<Json<Restored>> {
    app.engine.may_restore(&caller).await?;
    check_size(upload.size_hint().lower())?;
    let (mut file, mut length) = (spool()?, 0);
    while let Some(frame) = upload.frame().await {
        let piece = frame.map_err(|error| body::unreadable(&error))?.into_data().unwrap_or_default();
        length += piece.len() as u64;
        check_size(length)?;
        file.write_all(&piece).map_err(no_room)?;
    }
    file.rewind().map_err(no_room)?;
    Ok(Json(app.engine.restore(&caller, &mut BufReader::new(file), query.replace).await?))
}

fn check_size(bytes: u64) -> Reply<()> {
    if bytes > BACKUP_BYTES {
        return Err(Error::TooLarge("a backup is limited to 16 GiB".to_owned()).into());
    }
    Ok(())
}

fn spool() -> Reply<File> {
    tempfile::tempfile().map_err(no_room)
}

fn no_room(error: io::Error) -> Failure {
    Error::from(RegistryError::Full(format!("a temporary file in the service's TMPDIR: {error}"))).into()
}
