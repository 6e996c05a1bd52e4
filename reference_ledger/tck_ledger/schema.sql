-- Schema version 1. Released files must keep opening: change it only with a migration.

CREATE TABLE goals (
    id INTEGER PRIMARY KEY,
    title TEXT NOT NULL,
    constraints TEXT NOT NULL
);

CREATE TABLE tasks (
    id INTEGER PRIMARY KEY,
    goal_id INTEGER NOT NULL REFERENCES goals,
    role TEXT NOT NULL,
    state TEXT NOT NULL,
    unmet INTEGER NOT NULL,  -- dependencies not yet done, so that no claim walks the graph
    attempts INTEGER NOT NULL DEFAULT 0,
    max_attempts INTEGER NOT NULL,
    side_effects INTEGER NOT NULL,
    last_event INTEGER,
    -- The lease, or NULLs. A row has room for one, so a second holder cannot even be stored.
    agent TEXT,
    token TEXT,
    ttl REAL,
    expires_at REAL,
    title TEXT NOT NULL,
    result_schema TEXT,  -- JSON
    artifacts TEXT,  -- JSON list of the names that need a receipt
    result TEXT,  -- JSON
    reason TEXT  -- why it failed or awaits reconciliation
);
CREATE INDEX tasks_by_goal ON tasks (goal_id);
CREATE INDEX tasks_live ON tasks (state, goal_id, role) WHERE state = 'leased' OR state = 'ready';

CREATE VIEW leases AS
SELECT id AS task_id, goal_id, agent, token, ttl, expires_at
FROM tasks INDEXED BY tasks_live WHERE state = 'leased';

CREATE TABLE dependencies (
    task_id INTEGER NOT NULL REFERENCES tasks,
    needs_id INTEGER NOT NULL REFERENCES tasks,
    PRIMARY KEY (task_id, needs_id)
) WITHOUT ROWID;
CREATE INDEX dependencies_downstream ON dependencies (needs_id);

CREATE TABLE executions (
    task_id INTEGER NOT NULL REFERENCES tasks,
    attempt INTEGER NOT NULL,
    idempotency_key TEXT NOT NULL,
    executor TEXT NOT NULL,  -- JSON: what a later process needs to reach the same backend
    record TEXT,  -- JSON: the latest execution record
    PRIMARY KEY (task_id, attempt)
);

CREATE TABLE evidence (
    id INTEGER PRIMARY KEY,
    task_id INTEGER NOT NULL REFERENCES tasks,
    attempt INTEGER NOT NULL,
    at REAL NOT NULL,
    agent TEXT,
    kind TEXT NOT NULL,
    body TEXT NOT NULL
);
CREATE INDEX evidence_by_task ON evidence (task_id);

CREATE TABLE events (
    id INTEGER PRIMARY KEY CHECK (id > 0),
    at REAL NOT NULL,
    task_id INTEGER,  -- NULL for the creation of a goal
    kind TEXT NOT NULL,
    agent TEXT,
    data TEXT NOT NULL,  -- JSON object
    previous INTEGER  -- the task's event before this one; an index would cost every commit a page
);

CREATE TRIGGER events_no_update BEFORE UPDATE ON events
BEGIN SELECT RAISE(ABORT, 'events are append-only'); END;

CREATE TRIGGER events_no_delete BEFORE DELETE ON events
BEGIN SELECT RAISE(ABORT, 'events are append-only'); END;

-- REPLACE removes a row without firing delete triggers.
CREATE TRIGGER events_no_replace BEFORE INSERT ON events
WHEN NEW.id > 0 AND NEW.id <= (SELECT max(id) FROM events)
BEGIN SELECT RAISE(ABORT, 'events are append-only'); END;
