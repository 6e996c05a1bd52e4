-- A ledger as schema version 1 wrote it. Never regenerate it: every release must open this.
PRAGMA application_id = 1952672588;
PRAGMA user_version = 1;
BEGIN TRANSACTION;
CREATE TABLE dependencies (
    task_id INTEGER NOT NULL REFERENCES tasks,
    needs_id INTEGER NOT NULL REFERENCES tasks,
    PRIMARY KEY (task_id, needs_id)
) WITHOUT ROWID;
INSERT INTO "dependencies" VALUES(2,1);
INSERT INTO "dependencies" VALUES(3,2);
INSERT INTO "dependencies" VALUES(6,5);
CREATE TABLE events (
    id INTEGER PRIMARY KEY CHECK (id > 0),
    at REAL NOT NULL,
    task_id INTEGER,  -- NULL for the creation of a goal
    kind TEXT NOT NULL,
    agent TEXT,
    data TEXT NOT NULL,  -- JSON object
    previous INTEGER  -- the task's event before this one; an index would cost every commit a page
);
INSERT INTO "events" VALUES(1,1.0,NULL,'goal-created',NULL,'{"goal":1,"title":"Ship the auth refactor","constraints":"no breaking changes"}',NULL);
INSERT INTO "events" VALUES(2,2.0,1,'added',NULL,'{"goal":1,"role":"research","title":"Survey","needs":[],"max_attempts":3,"side_effects":false,"result_schema":{"type":"object"},"artifacts":["notes.txt"]}',NULL);
INSERT INTO "events" VALUES(3,2.0,2,'added',NULL,'{"goal":1,"role":"implement","title":"Build","needs":[1],"max_attempts":3,"side_effects":false,"result_schema":null,"artifacts":[]}',NULL);
INSERT INTO "events" VALUES(4,2.0,3,'added',NULL,'{"goal":1,"role":"review","title":"Review","needs":[2],"max_attempts":3,"side_effects":false,"result_schema":null,"artifacts":[]}',NULL);
INSERT INTO "events" VALUES(5,2.0,4,'added',NULL,'{"goal":1,"role":"deploy","title":"Deploy","needs":[],"max_attempts":3,"side_effects":true,"result_schema":null,"artifacts":[]}',NULL);
INSERT INTO "events" VALUES(6,2.0,5,'added',NULL,'{"goal":1,"role":"implement","title":"Migrate","needs":[],"max_attempts":3,"side_effects":false,"result_schema":null,"artifacts":[]}',NULL);
INSERT INTO "events" VALUES(7,2.0,6,'added',NULL,'{"goal":1,"role":"review","title":"Check","needs":[],"max_attempts":3,"side_effects":false,"result_schema":null,"artifacts":[]}',NULL);
INSERT INTO "events" VALUES(8,3.0,6,'dependency-added',NULL,'{"needs":5}',7);
INSERT INTO "events" VALUES(9,3.0,7,'added',NULL,'{"goal":1,"role":"docs","title":"Write up","needs":[],"max_attempts":5,"side_effects":false,"result_schema":null,"artifacts":[]}',NULL);
INSERT INTO "events" VALUES(10,4.0,1,'claimed','a','{"attempt":1,"token":"ff27213d7a001a1a","ttl":300.0,"expires_at":304.0}',2);
INSERT INTO "events" VALUES(11,5.0,1,'evidence-added','a','{"evidence":1,"attempt":1,"kind":"receipt","sha256":"4d64bc791c90554705054bbe51315f51d33e5d1908411bff73d15d193349962b"}',10);
INSERT INTO "events" VALUES(12,5.0,1,'evidence-added','a','{"evidence":2,"attempt":1,"kind":"note","sha256":"e0ce4c9e7bf80a43ab6ed3eb94281df024d10b1346ad02b525e84d680653c4c8"}',11);
INSERT INTO "events" VALUES(13,6.0,1,'completed','a','{"state":"done","result":{"files":2},"reason":null}',12);
INSERT INTO "events" VALUES(14,7.0,2,'claimed','b','{"attempt":1,"token":"1d8bc0a897168bc4","ttl":300.0,"expires_at":307.0}',3);
INSERT INTO "events" VALUES(15,8.0,2,'heartbeat','b','{"expires_at":308.0}',14);
INSERT INTO "events" VALUES(16,9.0,4,'claimed','d','{"attempt":1,"token":"228b5e146c6d48e0","ttl":5.0,"expires_at":14.0}',5);
INSERT INTO "events" VALUES(17,9.0,4,'execution-begun','d','{"attempt":1,"key":"key-1","executor":{"backend":"docker","workspace":"/srv/app","model":null,"model_url":null,"endpoint":null,"variables":[],"options":{}}}',16);
INSERT INTO "events" VALUES(18,10.0,4,'execution-recorded',NULL,'{"attempt":1,"record":{"turn_id":"key-1","session_id":null,"execution_owner":"remote","local_turn_state":"running","remote_session_id":"remote-1","remote_turn_id":null,"cancel_requested":false,"remote_cancel_ack":"not-applicable","remote_terminal_state":"unknown","work_stopped":"unknown","artifact_delivery":"not-confirmed","side_effects":true,"automatic_reexecution":"blocked-pending-reconciliation"}}',17);
INSERT INTO "events" VALUES(19,20.0,4,'expired','d','{"state":"pending-reconciliation","reason":"the lease of d lapsed on attempt 1 of 3"}',18);
INSERT INTO "events" VALUES(20,21.0,5,'claimed','e','{"attempt":1,"token":"ec20b9841085b849","ttl":300.0,"expires_at":321.0}',6);
INSERT INTO "events" VALUES(21,22.0,5,'failed','e','{"state":"failed","reason":"no database"}',20);
CREATE TABLE evidence (
    id INTEGER PRIMARY KEY,
    task_id INTEGER NOT NULL REFERENCES tasks,
    attempt INTEGER NOT NULL,
    at REAL NOT NULL,
    agent TEXT,
    kind TEXT NOT NULL,
    body TEXT NOT NULL
);
INSERT INTO "evidence" VALUES(1,1,1,5.0,'a','receipt','{"path":"notes.txt","size":6,"sha256":"444e0fffbd825e9610ff5b199485707a0c895339ae80c15cc8a8aee41b106fda","source":"delivery","turn_id":null}');
INSERT INTO "evidence" VALUES(2,1,1,5.0,'a','note','two nits');
CREATE TABLE executions (
    task_id INTEGER NOT NULL REFERENCES tasks,
    attempt INTEGER NOT NULL,
    idempotency_key TEXT NOT NULL,
    executor TEXT NOT NULL,  -- JSON: what a later process needs to reach the same backend
    record TEXT,  -- JSON: the latest execution record
    PRIMARY KEY (task_id, attempt)
);
INSERT INTO "executions" VALUES(4,1,'key-1','{"backend":"docker","workspace":"/srv/app","model":null,"model_url":null,"endpoint":null,"variables":[],"options":{}}','{"turn_id":"key-1","session_id":null,"execution_owner":"remote","local_turn_state":"running","remote_session_id":"remote-1","remote_turn_id":null,"cancel_requested":false,"remote_cancel_ack":"not-applicable","remote_terminal_state":"unknown","work_stopped":"unknown","artifact_delivery":"not-confirmed","side_effects":true,"automatic_reexecution":"blocked-pending-reconciliation"}');
CREATE TABLE goals (
    id INTEGER PRIMARY KEY,
    title TEXT NOT NULL,
    constraints TEXT NOT NULL
);
INSERT INTO "goals" VALUES(1,'Ship the auth refactor','no breaking changes');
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
INSERT INTO "tasks" VALUES(1,1,'research','done',0,1,3,0,13,NULL,NULL,NULL,NULL,'Survey','{"type":"object"}','["notes.txt"]','{"files":2}',NULL);
INSERT INTO "tasks" VALUES(2,1,'implement','leased',0,1,3,0,15,'b','1d8bc0a897168bc4',300.0,308.0,'Build',NULL,NULL,NULL,NULL);
INSERT INTO "tasks" VALUES(3,1,'review','waiting',1,0,3,0,4,NULL,NULL,NULL,NULL,'Review',NULL,NULL,NULL,NULL);
INSERT INTO "tasks" VALUES(4,1,'deploy','pending-reconciliation',0,1,3,1,19,NULL,NULL,NULL,NULL,'Deploy',NULL,NULL,NULL,'the lease of d lapsed on attempt 1 of 3');
INSERT INTO "tasks" VALUES(5,1,'implement','failed',0,1,3,0,21,NULL,NULL,NULL,NULL,'Migrate',NULL,NULL,NULL,'no database');
INSERT INTO "tasks" VALUES(6,1,'review','waiting',1,0,3,0,8,NULL,NULL,NULL,NULL,'Check',NULL,NULL,NULL,NULL);
INSERT INTO "tasks" VALUES(7,1,'docs','ready',0,0,5,0,9,NULL,NULL,NULL,NULL,'Write up',NULL,NULL,NULL,NULL);
CREATE INDEX tasks_by_goal ON tasks (goal_id);
CREATE INDEX tasks_live ON tasks (state, goal_id, role) WHERE state = 'leased' OR state = 'ready';
CREATE VIEW leases AS
SELECT id AS task_id, goal_id, agent, token, ttl, expires_at
FROM tasks INDEXED BY tasks_live WHERE state = 'leased';
CREATE INDEX dependencies_downstream ON dependencies (needs_id);
CREATE INDEX evidence_by_task ON evidence (task_id);
CREATE TRIGGER events_no_update BEFORE UPDATE ON events
BEGIN SELECT RAISE(ABORT, 'events are append-only'); END;
CREATE TRIGGER events_no_delete BEFORE DELETE ON events
BEGIN SELECT RAISE(ABORT, 'events are append-only'); END;
CREATE TRIGGER events_no_replace BEFORE INSERT ON events
WHEN NEW.id > 0 AND NEW.id <= (SELECT max(id) FROM events)
BEGIN SELECT RAISE(ABORT, 'events are append-only'); END;
COMMIT;
