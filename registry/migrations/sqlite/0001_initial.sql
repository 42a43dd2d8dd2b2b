-- Keep this in step with ../postgres. Times are microseconds since the epoch.

CREATE TABLE configurations (
    name TEXT PRIMARY KEY,
    uid TEXT NOT NULL,
    created_at INTEGER NOT NULL,
    description TEXT,
    msk_kafka_versions TEXT,
    latest INTEGER NOT NULL
) STRICT;

CREATE TABLE revisions (
    configuration TEXT NOT NULL REFERENCES configurations (name),
    revision INTEGER NOT NULL,
    platform TEXT NOT NULL,
    kafka_version TEXT NOT NULL,
    author TEXT NOT NULL,
    created_at INTEGER NOT NULL,
    description TEXT,
    hash TEXT NOT NULL,
    body BLOB NOT NULL,
    PRIMARY KEY (configuration, revision)
) STRICT;

CREATE TABLE clusters (
    name TEXT PRIMARY KEY,
    info TEXT NOT NULL,
    sealed_credentials BLOB,
    kafka_cluster_id TEXT,
    ledger TEXT NOT NULL,
    applied_configuration TEXT,
    applied_revision INTEGER
) STRICT;
CREATE INDEX clusters_by_configuration ON clusters (applied_configuration);

CREATE TABLE agents (
    cluster TEXT NOT NULL REFERENCES clusters (name) ON DELETE CASCADE,
    node INTEGER NOT NULL,
    report TEXT NOT NULL,
    seen_at INTEGER NOT NULL,
    PRIMARY KEY (cluster, node)
) STRICT;

CREATE TABLE rollouts (
    position INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    cluster TEXT NOT NULL REFERENCES clusters (name) ON DELETE CASCADE,
    configuration TEXT,
    revision INTEGER,
    unfinished INTEGER NOT NULL,
    version INTEGER NOT NULL,
    rollout TEXT NOT NULL,
    work TEXT NOT NULL
) STRICT;
CREATE UNIQUE INDEX one_unfinished_rollout ON rollouts (cluster) WHERE unfinished = 1;
CREATE INDEX rollouts_by_cluster ON rollouts (cluster, position);
CREATE INDEX rollouts_by_configuration ON rollouts (configuration, position);

CREATE TABLE idempotency_keys (
    cluster TEXT NOT NULL REFERENCES clusters (name) ON DELETE CASCADE,
    key TEXT NOT NULL,
    rollout TEXT NOT NULL,
    PRIMARY KEY (cluster, key)
) STRICT;

CREATE TABLE tokens (
    hash TEXT PRIMARY KEY,
    name TEXT NOT NULL,
    details TEXT NOT NULL,
    agent_cluster TEXT,
    agent_node INTEGER,
    access_key_id TEXT UNIQUE,
    sealed_secret BLOB,
    revoked_at INTEGER
) STRICT;
CREATE UNIQUE INDEX one_token_a_name ON tokens (name) WHERE revoked_at IS NULL;

CREATE TABLE audit (
    id INTEGER PRIMARY KEY,
    at INTEGER NOT NULL,
    actor TEXT NOT NULL,
    action TEXT NOT NULL,
    subject TEXT NOT NULL,
    cluster TEXT,
    outcome TEXT NOT NULL,
    detail TEXT NOT NULL,
    request_id TEXT
) STRICT;
CREATE INDEX audit_by_cluster ON audit (cluster, id) WHERE cluster IS NOT NULL;
CREATE INDEX audit_by_actor ON audit (actor, id);

CREATE TRIGGER revisions_never_change BEFORE UPDATE ON revisions
BEGIN SELECT RAISE(ABORT, 'rows of revisions never change'); END;
CREATE TRIGGER audit_never_changes BEFORE UPDATE ON audit
BEGIN SELECT RAISE(ABORT, 'rows of audit never change'); END;
CREATE TRIGGER audit_only_grows BEFORE DELETE ON audit
BEGIN SELECT RAISE(ABORT, 'rows of audit never change'); END;
