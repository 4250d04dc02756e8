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
