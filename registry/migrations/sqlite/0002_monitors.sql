-- Keep this in step with ../postgres.

CREATE TABLE monitors (
    cluster TEXT NOT NULL REFERENCES clusters (name) ON DELETE CASCADE,
    name TEXT NOT NULL,
    info TEXT NOT NULL,
    sealed_endpoint BLOB NOT NULL,
    PRIMARY KEY (cluster, name)
) STRICT;
