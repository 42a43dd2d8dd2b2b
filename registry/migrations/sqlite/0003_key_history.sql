-- Keep this in step with ../postgres.

-- The values that clusters have run. A rollout is `logged` once its changes are here.
CREATE TABLE key_log (
    position INTEGER PRIMARY KEY,
    cluster TEXT NOT NULL REFERENCES clusters (name) ON DELETE CASCADE,
    key TEXT NOT NULL,
    entry TEXT NOT NULL
) STRICT;
CREATE INDEX key_log_by_cluster ON key_log (cluster, position);
CREATE INDEX key_log_by_key ON key_log (cluster, key, position);

ALTER TABLE rollouts ADD COLUMN logged INTEGER;
CREATE INDEX unlogged_rollouts ON rollouts (cluster, position) WHERE logged IS NULL;

CREATE TABLE known_drift (
    cluster TEXT PRIMARY KEY REFERENCES clusters (name) ON DELETE CASCADE,
    drift TEXT NOT NULL
) STRICT;

-- What each revision changed, up to the `indexed_revision`. It follows from the revisions, so no backup holds it.
CREATE TABLE revision_changes (
    configuration TEXT NOT NULL REFERENCES configurations (name) ON DELETE CASCADE,
    key TEXT NOT NULL,
    revision INTEGER NOT NULL,
    changes TEXT NOT NULL,
    PRIMARY KEY (configuration, key, revision)
) STRICT, WITHOUT ROWID;

ALTER TABLE configurations ADD COLUMN indexed_revision INTEGER;
