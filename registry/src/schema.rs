//! The migrations of both databases.
//!
//! They are listed here by hand, since `sqlx::migrate!` would have the build compile both drivers and TLS a second time.

use sqlx::SqlStr;
use sqlx::migrate::{MigrateError, Migration, MigrationType, Migrator};

use crate::Error;

/// One change of the schema. Its version is its place in [`CHANGES`], from 1.
struct Change {
    file: &'static str,
    sqlite: &'static str,
    postgres: &'static str,
}

macro_rules! change {
    ($file:literal) => {
        Change {
            file: $file,
            sqlite: include_str!(concat!("../migrations/sqlite/", $file, ".sql")),
            postgres: include_str!(concat!("../migrations/postgres/", $file, ".sql")),
        }
    };
}

const CHANGES: &[Change] = &[
    change!("0001_initial"),
    change!("0002_monitors"),
    change!("0003_key_history"),
    change!("0004_governance"),
    change!("0005_rollout_journal"),
];

/// The newest schema that this program knows.
pub(crate) const VERSION: i64 = CHANGES.len() as i64;

pub(crate) fn for_sqlite() -> Migrator {
    migrator(|change| change.sqlite)
}

pub(crate) fn for_postgres() -> Migrator {
    migrator(|change| change.postgres)
}

fn migrator(statements: fn(&Change) -> &'static str) -> Migrator {
    let migration = |(version, change): (i64, &Change)| {
        let statements = SqlStr::from_static(statements(change));
        Migration::new(version, change.file.into(), MigrationType::Simple, statements, false)
    };
    Migrator::with_migrations((1..).zip(CHANGES).map(migration).collect())
}

pub(crate) fn explain(error: MigrateError) -> Error {
    match error {
        MigrateError::VersionMissing(found) => Error::NewerSchema { found, known: VERSION },
        MigrateError::Execute(error) | MigrateError::ExecuteMigration(error, _) => error.into(),
        error => Error::Other(error.to_string()),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_migration_is_listed_in_its_place() {
        for database in ["sqlite", "postgres"] {
            let files = std::fs::read_dir(format!("{}/migrations/{database}", env!("CARGO_MANIFEST_DIR"))).unwrap();
            let mut files: Vec<_> = files.map(|file| file.unwrap().file_name().into_string().unwrap()).collect();
            files.sort();
            assert_eq!(files, Vec::from_iter(super::CHANGES.iter().map(|change| format!("{}.sql", change.file))));
        }
    }
}
