-- Keep this in step with ../sqlite.

CREATE TABLE monitors (
    cluster TEXT COLLATE "C" NOT NULL REFERENCES clusters (name) ON DELETE CASCADE,
    name TEXT COLLATE "C" NOT NULL,
    info TEXT NOT NULL,
    sealed_endpoint BYTEA NOT NULL,
    PRIMARY KEY (cluster, name)
);
