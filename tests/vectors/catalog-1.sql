BEGIN TRANSACTION;
CREATE TABLE counter (last_ref INTEGER NOT NULL);
INSERT INTO "counter" VALUES(3);
CREATE TABLE entries (
            ref INTEGER PRIMARY KEY,
            workspace_id TEXT NOT NULL,  -- Empty for a plain folder.
            root TEXT NOT NULL,          -- Percent-encoded, since a path need not be UTF-8.
            actor TEXT,
            provider TEXT,
            last_check TEXT,
            retired TEXT                 -- NULL, 'forgotten' or 'collected'.
        );
INSERT INTO "entries" VALUES(1,'01MAP1RZV5DVXB1PCHR6WJ6HDF','/media/example-drive/notes','01MAP1RZVSZZY1PZR57MAJN30S',NULL,'{"at": "2026-12-25T07:31:20Z", "errors": 0, "warnings": 0}',NULL);
INSERT INTO "entries" VALUES(2,'01MAP1S05SPVFYHVCKNQ4VYEP7','/media/example-drive/old','01MAP1S060JZSTE1MDFJGJGXQV',NULL,NULL,'forgotten');
INSERT INTO "entries" VALUES(3,'','/media/example-drive/vault',NULL,NULL,NULL,NULL);
CREATE TABLE versions (
            version INTEGER PRIMARY KEY,
            at TEXT NOT NULL,
            by TEXT NOT NULL,
            summary TEXT NOT NULL,
            document TEXT NOT NULL,
            previous INTEGER,  -- The version that an undo goes back to.
            forgot INTEGER     -- The entry that an undo brings back.
        );
INSERT INTO "versions" VALUES(1,'2026-12-25T07:31:19Z','user@laptop','name workspace:1 `garden`','{"names":{"garden":{"created_at":"2026-12-25T07:31:19Z","created_by":"user@laptop","entry":1}},"settings":{}}',0,NULL);
INSERT INTO "versions" VALUES(2,'2026-12-25T07:31:19Z','user@laptop','set label of workspace:1 to `Café`','{"names":{"garden":{"created_at":"2026-12-25T07:31:19Z","created_by":"user@laptop","entry":1}},"settings":{"1":{"label":"Café"}}}',1,NULL);
INSERT INTO "versions" VALUES(3,'2026-12-25T07:31:19Z','user@laptop','set ignore of workspace:1 to `*.tmp`','{"names":{"garden":{"created_at":"2026-12-25T07:31:19Z","created_by":"user@laptop","entry":1}},"settings":{"1":{"ignore":["*.tmp"],"label":"Café"}}}',2,NULL);
INSERT INTO "versions" VALUES(4,'2026-12-25T07:31:20Z','user@laptop','forget workspace:2, at /media/example-drive/old','{"names":{"garden":{"created_at":"2026-12-25T07:31:19Z","created_by":"user@laptop","entry":1}},"settings":{"1":{"ignore":["*.tmp"],"label":"Café"}}}',3,2);
CREATE UNIQUE INDEX entry_key ON entries (workspace_id, root) WHERE retired IS NULL;
COMMIT;
PRAGMA user_version = 1;
