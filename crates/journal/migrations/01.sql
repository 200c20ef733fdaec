-- Times are milliseconds since 1970. Columns marked JSON hold a type of tribunal-core.

CREATE TABLE runs (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    id TEXT NOT NULL UNIQUE,
    project TEXT NOT NULL,
    root BLOB NOT NULL,     -- the user's checkout; a path need not be UTF-8
    created_at INTEGER NOT NULL,
    updated_at INTEGER NOT NULL,
    outcome TEXT NOT NULL,  -- JSON
    reason TEXT NOT NULL DEFAULT '',
    cancel_requested INTEGER NOT NULL DEFAULT 0,
    limits TEXT NOT NULL,   -- JSON
    progress TEXT NOT NULL, -- JSON
    spec TEXT NOT NULL      -- JSON
) STRICT;
CREATE INDEX runs_by_project ON runs (project, number);

CREATE INDEX runs_by_outcome ON runs (outcome);

-- Roles, skills and rules as they were when a run started. Runs share a copy until it changes.
CREATE TABLE catalogs (
    digest TEXT PRIMARY KEY,
    content TEXT NOT NULL   -- JSON, of tribunal-catalog
) STRICT;

CREATE TABLE steps (
    number INTEGER PRIMARY KEY,
    run TEXT NOT NULL REFERENCES runs (id) ON DELETE CASCADE,
    key TEXT NOT NULL,
    inputs TEXT NOT NULL,   -- digest
    title TEXT NOT NULL,
    role TEXT,
    status TEXT NOT NULL,   -- JSON
    detail TEXT NOT NULL DEFAULT '',
    started_at INTEGER NOT NULL,
    ended_at INTEGER,
    result TEXT,            -- JSON; only once the step has finished
    UNIQUE (run, key)
) STRICT;

-- What timing decided, such as a task's start commit, and the run's newest plan and meetings.
CREATE TABLE choices (
    run TEXT NOT NULL REFERENCES runs (id) ON DELETE CASCADE,
    key TEXT NOT NULL,
    value TEXT NOT NULL,    -- JSON
    PRIMARY KEY (run, key)
) STRICT;

-- One row for each time that a step called an agent, written before the call.
CREATE TABLE turns (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    run TEXT NOT NULL REFERENCES runs (id) ON DELETE CASCADE,
    step TEXT NOT NULL,
    inputs TEXT NOT NULL,   -- digest of the step's inputs
    role TEXT NOT NULL,
    backend TEXT NOT NULL,
    started_at INTEGER NOT NULL,
    ended_at INTEGER,
    usage TEXT,             -- JSON; null for a call that was turned away unpaid
    request TEXT NOT NULL,  -- JSON
    outcome TEXT            -- JSON
) STRICT;
CREATE INDEX turns_by_step ON turns (run, step);

CREATE TABLE events (
    seq INTEGER PRIMARY KEY AUTOINCREMENT,
    run TEXT NOT NULL REFERENCES runs (id) ON DELETE CASCADE,
    at INTEGER NOT NULL,
    kind TEXT NOT NULL      -- JSON
) STRICT;
CREATE INDEX events_by_run ON events (run, seq);

-- A rate limit belongs to the account, so every run respects it.
CREATE TABLE backoffs (
    backend TEXT PRIMARY KEY,
    until INTEGER NOT NULL
) STRICT;

CREATE TABLE questions (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    run TEXT NOT NULL REFERENCES runs (id) ON DELETE CASCADE,
    key TEXT NOT NULL,
    choice TEXT NOT NULL,   -- JSON
    answer TEXT,            -- JSON
    UNIQUE (run, key, choice)
) STRICT;

-- What the person has said to a run.
CREATE TABLE comments (
    number INTEGER PRIMARY KEY,
    run TEXT NOT NULL REFERENCES runs (id) ON DELETE CASCADE,
    text TEXT NOT NULL,
    heard_by TEXT           -- the point of the workflow that took it
) STRICT;

-- Gate results that a later run on the same tree may take as its baseline.
CREATE TABLE gate_cache (
    key TEXT PRIMARY KEY,   -- digest of the project, the tree and the gates
    at INTEGER NOT NULL,
    result TEXT NOT NULL    -- JSON
) STRICT;

-- Findings that are not to block a project's later runs.
CREATE TABLE dismissals (
    project TEXT NOT NULL,
    id TEXT NOT NULL,
    content TEXT NOT NULL,  -- JSON
    PRIMARY KEY (project, id)
) STRICT;

-- What an editor has announced for a project, outside any run.
CREATE TABLE boards (
    project TEXT NOT NULL,
    key TEXT NOT NULL,
    value TEXT NOT NULL,    -- JSON
    PRIMARY KEY (project, key)
) STRICT;

CREATE TABLE batches (
    id TEXT PRIMARY KEY,
    project TEXT NOT NULL,
    source TEXT NOT NULL,   -- a file's path, or labels
    created_at INTEGER NOT NULL,
    limits TEXT NOT NULL,   -- JSON; for all of its runs together
    spec TEXT NOT NULL      -- JSON, of tribunal-engine
) STRICT;

CREATE TABLE batch_items (
    number INTEGER PRIMARY KEY,
    batch TEXT NOT NULL REFERENCES batches (id),
    item TEXT NOT NULL,     -- JSON, of tribunal-engine
    run TEXT UNIQUE REFERENCES runs (id) ON DELETE SET NULL,
    error TEXT              -- JSON; why it has no run
) STRICT;
CREATE INDEX batch_items_by_batch ON batch_items (batch);

-- One row for each time that a step was sent to a worker, written before it is sent.
CREATE TABLE dispatches (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    run TEXT NOT NULL REFERENCES runs (id) ON DELETE CASCADE,
    step TEXT NOT NULL,
    inputs TEXT NOT NULL,
    worker TEXT,            -- JSON
    has_ended INTEGER NOT NULL DEFAULT 0
) STRICT;
CREATE INDEX dispatches_by_step ON dispatches (run, step);

CREATE TABLE identity (id TEXT NOT NULL) STRICT;
INSERT INTO identity VALUES (lower(hex(randomblob(6))));
