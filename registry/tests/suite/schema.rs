use kafconf_registry::{Error, Location, Registry};

use crate::support::{Store, open};

pub async fn a_newer_schema_is_refused(store: &Store) {
    store.check().await.unwrap();
    let upgrade = "INSERT INTO _sqlx_migrations (version, description, success, checksum, execution_time)
                   SELECT 9999, 'from the future', success, checksum, 0 FROM _sqlx_migrations WHERE version = 1";
    store.execute(upgrade).await.unwrap();
    assert!(matches!(store.check().await, Err(Error::NewerSchema { found: 9999, .. })));
    store.close().await;
    let reopened = Registry::open(&store.url.parse().unwrap()).await;
    assert!(matches!(reopened, Err(Error::NewerSchema { found: 9999, .. })));
}

#[tokio::test]
async fn one_process_owns_a_sqlite_database() {
    let store = Store::sqlite().await;
    assert!(matches!(Registry::open(&store.url.parse().unwrap()).await, Err(Error::InUse(_))));
    store.close().await;
    open(&store.url).await.check().await.unwrap();
}

#[test]
fn a_database_url_is_never_shown_with_its_password() {
    let location: Location = "postgres://user:hunter2@db.invalid:5433/kafconf".parse().unwrap();
    assert_eq!(location.to_string(), "PostgreSQL at db.invalid:5433/kafconf");
    for url in ["mysql://user:hunter2@db.invalid/x", "postgres://user:hunter2@db.invalid:port/x", "hunter2", "sqlite:"]
    {
        assert!(matches!(url.parse::<Location>(), Err(Error::BadUrl)), "{url}");
    }
}
