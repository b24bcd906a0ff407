-- The tables of the catalog. Raise VERSION in database.py with any change here.

CREATE TABLE meta (key TEXT PRIMARY KEY, value) WITHOUT ROWID;

-- `key` hashes the real name, which may hold a secret; `path` is its redacted form.
CREATE TABLE files (
    key TEXT PRIMARY KEY, source TEXT NOT NULL, own INTEGER NOT NULL, path TEXT NOT NULL,
    stamp TEXT NOT NULL, complete INTEGER NOT NULL, cursor TEXT, skipped TEXT, warnings TEXT
) WITHOUT ROWID;
CREATE TABLE groups (
    key TEXT PRIMARY KEY, source TEXT NOT NULL, names TEXT NOT NULL, stamps INTEGER NOT NULL,
    newest INTEGER NOT NULL, files TEXT NOT NULL
);
CREATE INDEX files_own ON files (own) WHERE own;
CREATE INDEX files_warned ON files (path) WHERE warnings IS NOT NULL;
CREATE INDEX files_skipped ON files (skipped) WHERE skipped IS NOT NULL;

-- A memory's chunks are numbered from its own `number` on, and numbers are never used again.
-- `status` is what its file says; the `overrides` table overrules it. `text` is null if one chunk holds it.
CREATE TABLE memories (
    number INTEGER PRIMARY KEY, chunks INTEGER NOT NULL, file TEXT NOT NULL, id TEXT NOT NULL,
    ref TEXT NOT NULL, content_hash TEXT NOT NULL, version TEXT NOT NULL, is_copy INTEGER NOT NULL DEFAULT 0,
    status TEXT NOT NULL, category TEXT NOT NULL, created REAL NOT NULL, last_seen REAL, valid_until REAL,
    pinned INTEGER NOT NULL, key TEXT, thread TEXT, position INTEGER NOT NULL, author TEXT,
    sensitivity TEXT NOT NULL, record TEXT NOT NULL, text TEXT
);
CREATE INDEX memories_file ON memories (file);
CREATE INDEX memories_id ON memories (id);
CREATE INDEX memories_ref ON memories (ref);
CREATE INDEX memories_content ON memories (content_hash);
CREATE INDEX memories_category ON memories (category);
CREATE INDEX memories_created ON memories (created);
CREATE INDEX memories_thread ON memories (thread, position) WHERE thread IS NOT NULL;
CREATE INDEX memories_thread_time ON memories (thread, created) WHERE thread IS NOT NULL;
CREATE INDEX memories_proposed ON memories (status) WHERE status = 'proposed';
CREATE INDEX memories_pinned ON memories (pinned) WHERE pinned;
CREATE INDEX memories_key ON memories (key) WHERE key IS NOT NULL;

-- A memory's tags, files, aliases, links, the links that mean it, the ids that it supersedes, and its thread.
CREATE TABLE labels (kind TEXT, value TEXT, memory INTEGER, PRIMARY KEY (kind, value, memory)) WITHOUT ROWID;
CREATE INDEX labels_memory ON labels (memory);

-- What has an id of its own within a memory, such as a bullet in a daily log. It is found by its id or its text.
-- Once the ledger names it, its file is read again and gives it as a memory.
CREATE TABLE parts (
    memory INTEGER NOT NULL, id TEXT NOT NULL, ref TEXT NOT NULL, content_hash TEXT NOT NULL,
    record TEXT NOT NULL, text TEXT NOT NULL
);
CREATE INDEX parts_memory ON parts (memory);
CREATE INDEX parts_id ON parts (id);
CREATE INDEX parts_ref ON parts (ref);
CREATE INDEX parts_content ON parts (content_hash);

-- `circle` lists the ids of memories that supersede one another, for the one among them that was kept.
CREATE TABLE overrides (
    memory INTEGER PRIMARY KEY, status TEXT, pinned INTEGER, confirmed REAL, successor TEXT, circle TEXT
);
CREATE INDEX overrides_successor ON overrides (successor) WHERE successor IS NOT NULL;

CREATE TABLE chunks (
    number INTEGER PRIMARY KEY, memory INTEGER NOT NULL, hash TEXT NOT NULL, line INTEGER NOT NULL,
    heading TEXT NOT NULL, keywords TEXT NOT NULL, text TEXT NOT NULL
);
CREATE INDEX chunks_hash ON chunks (hash, memory);

CREATE TABLE postings (block INTEGER, term TEXT, data BLOB NOT NULL, UNIQUE (block, term));

CREATE TABLE slots (slot INTEGER PRIMARY KEY, model TEXT NOT NULL, hash TEXT NOT NULL);
CREATE INDEX slots_hash ON slots (hash, model);
CREATE TABLE segments (
    name TEXT PRIMARY KEY, model TEXT NOT NULL, first INTEGER NOT NULL, rows INTEGER NOT NULL,
    width INTEGER NOT NULL, stamp TEXT NOT NULL, checksum INTEGER NOT NULL
) WITHOUT ROWID;
