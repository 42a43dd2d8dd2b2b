-- Keep this in step with ../postgres.

-- An unfinished rollout: its first entry is the whole of it, and each later one a JSON Patch. Meanwhile `rollout` and
-- `work` in `rollouts` are empty, so that an older replica fails on them and does not act on a stale version.
CREATE TABLE rollout_journal (
    rollout TEXT NOT NULL REFERENCES rollouts (id) ON DELETE CASCADE,
    version INTEGER NOT NULL,
    stamp TEXT NOT NULL,
    entry TEXT NOT NULL,
    PRIMARY KEY (rollout, version)
) STRICT;
