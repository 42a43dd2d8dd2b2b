-- Keep this in step with ../sqlite. Times are microseconds since the epoch.
-- Names sort by their bytes, as in SQLite, whatever the locale.

CREATE TABLE configurations (
    name TEXT COLLATE "C" PRIMARY KEY,
    uid TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    description TEXT,
    msk_kafka_versions TEXT,
    latest BIGINT NOT NULL
);

CREATE TABLE revisions (
    configuration TEXT COLLATE "C" NOT NULL REFERENCES configurations (name),
    revision BIGINT NOT NULL,
    platform TEXT NOT NULL,
    kafka_version TEXT NOT NULL,
    author TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    description TEXT,
    hash TEXT NOT NULL,
    body BYTEA NOT NULL,
    PRIMARY KEY (configuration, revision)
);

CREATE TABLE clusters (
    name TEXT COLLATE "C" PRIMARY KEY,
    info TEXT NOT NULL,
    sealed_credentials BYTEA,
    kafka_cluster_id TEXT,
    ledger TEXT NOT NULL,
    applied_configuration TEXT COLLATE "C",
    applied_revision BIGINT
);
CREATE INDEX clusters_by_configuration ON clusters (applied_configuration);

CREATE TABLE agents (
    cluster TEXT COLLATE "C" NOT NULL REFERENCES clusters (name) ON DELETE CASCADE,
    node BIGINT NOT NULL,
    report TEXT NOT NULL,
    seen_at BIGINT NOT NULL,
    PRIMARY KEY (cluster, node)
);

CREATE TABLE rollouts (
    position BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    cluster TEXT COLLATE "C" NOT NULL REFERENCES clusters (name) ON DELETE CASCADE,
    configuration TEXT COLLATE "C",
    revision BIGINT,
    unfinished BIGINT NOT NULL,
    version BIGINT NOT NULL,
    rollout TEXT NOT NULL,
    work TEXT NOT NULL
);
CREATE UNIQUE INDEX one_unfinished_rollout ON rollouts (cluster) WHERE unfinished = 1;
CREATE INDEX rollouts_by_cluster ON rollouts (cluster, position);
CREATE INDEX rollouts_by_configuration ON rollouts (configuration, position);

CREATE TABLE idempotency_keys (
    cluster TEXT COLLATE "C" NOT NULL REFERENCES clusters (name) ON DELETE CASCADE,
    key TEXT NOT NULL,
    rollout TEXT NOT NULL,
    PRIMARY KEY (cluster, key)
);

CREATE TABLE tokens (
    hash TEXT PRIMARY KEY,
    name TEXT COLLATE "C" NOT NULL,
    details TEXT NOT NULL,
    agent_cluster TEXT,
    agent_node BIGINT,
    access_key_id TEXT UNIQUE,
    sealed_secret BYTEA,
    revoked_at BIGINT
);
CREATE UNIQUE INDEX one_token_a_name ON tokens (name) WHERE revoked_at IS NULL;

CREATE TABLE audit (
    id BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    at BIGINT NOT NULL,
    actor TEXT NOT NULL,
    action TEXT NOT NULL,
    subject TEXT NOT NULL,
    cluster TEXT COLLATE "C",
    outcome TEXT NOT NULL,
    detail TEXT NOT NULL,
    request_id TEXT
);
CREATE INDEX audit_by_cluster ON audit (cluster, id) WHERE cluster IS NOT NULL;
CREATE INDEX audit_by_actor ON audit (actor, id);

CREATE FUNCTION refuse_change() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    RAISE EXCEPTION 'rows of % never change', TG_TABLE_NAME;
END
$$;
CREATE TRIGGER revisions_never_change BEFORE UPDATE ON revisions EXECUTE FUNCTION refuse_change();
CREATE TRIGGER audit_only_grows BEFORE UPDATE OR DELETE OR TRUNCATE ON audit EXECUTE FUNCTION refuse_change();
