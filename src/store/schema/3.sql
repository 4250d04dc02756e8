-- What schema 3 adds to schema 2. It takes nothing away, so a replica of the earlier release goes on working.

-- The verdict on the version that it made, as JSON.
ALTER TABLE logitd_jobs ADD COLUMN verdict TEXT;

-- 1 if its figures could tell of single customers.
ALTER TABLE logitd_evaluations ADD COLUMN admin_only BIGINT NOT NULL DEFAULT 0;

-- The replicas whose journals may hold decisions. One that stops with an empty journal removes its row.
CREATE TABLE logitd_journals (
    process TEXT PRIMARY KEY,
    -- The same in each run on one data dir.
    journal TEXT NOT NULL,
    seen_at BIGINT NOT NULL,
    -- In microseconds. It knew every fence from before this time when it last emptied its journal.
    shipped_until BIGINT NOT NULL
);

-- Versions that are about to be deleted, for which no replica may log a decision.
CREATE TABLE logitd_fences (
    id TEXT PRIMARY KEY,
    name TEXT NOT NULL,
    first_version BIGINT NOT NULL,
    last_version BIGINT NOT NULL,
    ends_at BIGINT NOT NULL
);

-- What else an event says, as JSON.
ALTER TABLE logitd_history ADD COLUMN details TEXT;

-- Events that change no model. They share the history's numbers, and no replica follows them.
CREATE TABLE logitd_accesses (
    revision BIGINT PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    -- The name that a key's scope must cover for it to see this.
    scoped_by TEXT NOT NULL,
    name TEXT NOT NULL,
    action TEXT NOT NULL,
    version BIGINT,
    actor TEXT,
    details TEXT NOT NULL,
    created_at BIGINT NOT NULL
);

-- What the requests with an Idempotency-Key have made.
CREATE TABLE logitd_requests (
    place TEXT NOT NULL,
    idempotency_key TEXT NOT NULL,
    digest TEXT NOT NULL,
    made TEXT NOT NULL,
    PRIMARY KEY (place, idempotency_key)
);

CREATE TABLE logitd_shadows (
    name TEXT PRIMARY KEY,
    version BIGINT NOT NULL,
    live BIGINT NOT NULL,
    -- Of the event that began it.
    revision BIGINT NOT NULL UNIQUE,
    created_at BIGINT NOT NULL,
    counts TEXT NOT NULL
);
