PRAGMA application_id = 1347375174;

CREATE TABLE state (
    revision INTEGER NOT NULL DEFAULT 0,       -- raised by every change to what was taught
    import_digest TEXT NOT NULL DEFAULT '',    -- names the content of imported_words
    epoch INTEGER NOT NULL DEFAULT 0,          -- raised when the user resets the dashboard
    reset_at REAL,
    indexed_seq INTEGER NOT NULL DEFAULT 0,    -- texts up to here are in the search index
    scrub_due INTEGER NOT NULL DEFAULT 0,      -- deleted text may still linger in the files
    snapshot_revision INTEGER NOT NULL DEFAULT 0
);
INSERT INTO state DEFAULT VALUES;

CREATE TABLE buckets (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT NOT NULL COLLATE NOCASE,
    junk INTEGER NOT NULL,
    colour TEXT NOT NULL,
    subject_tag INTEGER NOT NULL DEFAULT 0,
    quarantine INTEGER NOT NULL DEFAULT 0,
    deleted INTEGER NOT NULL DEFAULT 0         -- the row stays for the verdicts that name it
);
CREATE UNIQUE INDEX bucket_names ON buckets (name) WHERE NOT deleted;
INSERT INTO buckets (name, junk, colour) VALUES ('inbox', 0, '#2563eb'), ('spam', 1, '#dc2626');

CREATE TABLE magnets (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    field TEXT NOT NULL,
    value TEXT NOT NULL,
    bucket_id INTEGER NOT NULL REFERENCES buckets,
    UNIQUE (field, value)
);

CREATE TABLE imported_words (
    bucket_id INTEGER NOT NULL REFERENCES buckets,
    word TEXT NOT NULL,
    times INTEGER NOT NULL,
    PRIMARY KEY (bucket_id, word)
) WITHOUT ROWID;

CREATE TABLE accounts (
    mailbox TEXT PRIMARY KEY,
    known INTEGER NOT NULL DEFAULT 0,          -- the owner has said that it is theirs
    fetched_at REAL,
    fetched INTEGER NOT NULL DEFAULT 0,
    error_at REAL,
    error TEXT
);

CREATE TABLE notices (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    at REAL NOT NULL,
    text TEXT NOT NULL
);

CREATE TABLE unsafe_servers (host TEXT PRIMARY KEY);  -- their TOP and RETR have differed

CREATE TABLE messages (
    seq INTEGER PRIMARY KEY AUTOINCREMENT,
    id INTEGER NOT NULL UNIQUE,
    at REAL NOT NULL,
    day INTEGER NOT NULL,                      -- the local date's ordinal
    epoch INTEGER NOT NULL,
    account TEXT NOT NULL,
    key BLOB,
    method TEXT NOT NULL,
    verdict TEXT NOT NULL,
    verdict_id INTEGER,                        -- NULL is unsure
    junk INTEGER NOT NULL,
    score REAL NOT NULL,
    doubt REAL NOT NULL,
    magnet_id INTEGER,
    label_id INTEGER,                          -- these two repeat its newest row in labels
    corrected INTEGER NOT NULL DEFAULT 0,
    sender TEXT,                               -- these two are NULL once purged
    subject TEXT
);
CREATE INDEX message_keys ON messages (key);
CREATE INDEX unpurged_days ON messages (day) WHERE subject IS NOT NULL;
CREATE INDEX to_review ON messages (verdict_id IS NULL, junk AND doubt >= 0.01, doubt)
    WHERE label_id IS NULL AND subject IS NOT NULL;
-- The history's orders. Each carries the columns of its filters, so that no row has to be read.
CREATE INDEX by_sender ON messages (sender COLLATE NOCASE, seq, day, account, label_id, verdict_id, corrected) WHERE subject IS NOT NULL;
CREATE INDEX by_subject ON messages (subject COLLATE NOCASE, seq, day, account, label_id, verdict_id, corrected) WHERE subject IS NOT NULL;
CREATE INDEX by_score ON messages (score, seq, day, account, label_id, verdict_id, corrected) WHERE subject IS NOT NULL;

CREATE TABLE texts (
    seq INTEGER PRIMARY KEY REFERENCES messages,
    header BLOB NOT NULL,
    text TEXT NOT NULL,
    markup TEXT NOT NULL
);
CREATE VIRTUAL TABLE search USING fts5 (
    words, content = '', columnsize = 0, tokenize = 'unicode61 remove_diacritics 2'
);

-- Every label given, in order. A later label hides an earlier one, which an undo uncovers again.
CREATE TABLE labels (
    position INTEGER PRIMARY KEY AUTOINCREMENT,
    at REAL NOT NULL,
    message_id INTEGER,                        -- NULL for saved mail that is not in the history
    bucket_id INTEGER NOT NULL REFERENCES buckets,
    correction INTEGER NOT NULL,
    key BLOB,                                  -- NULL when it has no row in examples
    trains INTEGER NOT NULL DEFAULT 0          -- true of one label for each key
);
CREATE INDEX label_keys ON labels (key) WHERE key IS NOT NULL;
CREATE INDEX label_messages ON labels (message_id) WHERE message_id IS NOT NULL;

CREATE TABLE examples (
    position INTEGER PRIMARY KEY REFERENCES labels ON DELETE CASCADE,
    sender TEXT NOT NULL,
    subject TEXT NOT NULL,
    header BLOB NOT NULL,
    text TEXT NOT NULL,
    markup TEXT NOT NULL
);

-- A running count of messages, so that the dashboard never scans them. 0 stands for no bucket.
CREATE TABLE tallies (
    day, epoch, account, method, verdict_id, junk, label_id, corrected,
    count INTEGER NOT NULL,
    PRIMARY KEY (account, method, verdict_id, junk, label_id, corrected, day, epoch)
) WITHOUT ROWID;

CREATE TRIGGER tally_delivery AFTER INSERT ON messages BEGIN
    INSERT INTO tallies VALUES (
        new.day, new.epoch, new.account, new.method, ifnull(new.verdict_id, 0), new.junk,
        ifnull(new.label_id, 0), new.corrected, 1
    ) ON CONFLICT DO UPDATE SET count = count + 1;
END;

CREATE TRIGGER tally_label AFTER UPDATE OF verdict_id, label_id, corrected ON messages BEGIN
    INSERT INTO tallies VALUES (
        old.day, old.epoch, old.account, old.method, ifnull(old.verdict_id, 0), old.junk,
        ifnull(old.label_id, 0), old.corrected, -1
    ), (
        new.day, new.epoch, new.account, new.method, ifnull(new.verdict_id, 0), new.junk,
        ifnull(new.label_id, 0), new.corrected, 1
    ) ON CONFLICT DO UPDATE SET count = count + excluded.count;
END;
