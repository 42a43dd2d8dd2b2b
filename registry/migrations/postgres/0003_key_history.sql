-- Keep this in step with ../sqlite.

-- The values that clusters have run. A rollout is `logged` once its changes are here.
CREATE TABLE key_log (
    position BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    cluster TEXT COLLATE "C" NOT NULL REFERENCES clusters (name) ON DELETE CASCADE,
    key TEXT COLLATE "C" NOT NULL,
    entry TEXT NOT NULL
);
CREATE INDEX key_log_by_cluster ON key_log (cluster, position);
CREATE INDEX key_log_by_key ON key_log (cluster, key, position);

ALTER TABLE rollouts ADD COLUMN logged BIGINT;
CREATE INDEX unlogged_rollouts ON rollouts (cluster, position) WHERE logged IS NULL;

CREATE TABLE known_drift (
    cluster TEXT COLLATE "C" PRIMARY KEY REFERENCES clusters (name) ON DELETE CASCADE,
    drift TEXT NOT NULL
);

-- What each revision changed, up to the `indexed_revision`. It follows from the revisions, so no backup holds it.
CREATE TABLE revision_changes (
    configuration TEXT COLLATE "C" NOT NULL REFERENCES configurations (name) ON DELETE CASCADE,
    key TEXT COLLATE "C" NOT NULL,
    revision BIGINT NOT NULL,
    changes TEXT NOT NULL,
    PRIMARY KEY (configuration, key, revision)
);

ALTER TABLE configurations ADD COLUMN indexed_revision BIGINT;
