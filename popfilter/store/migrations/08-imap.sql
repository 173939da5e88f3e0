-- What the sorter knows of each IMAP mailbox. It holds no text of any message.
CREATE TABLE imap_folders (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    mailbox TEXT NOT NULL,
    name TEXT NOT NULL,
    bucket_id INTEGER,                         -- NULL when the folder is not watched
    uidvalidity INTEGER,                       -- NULL before the first look, -1 when not trusted
    uidnext INTEGER NOT NULL DEFAULT 1,
    count INTEGER NOT NULL DEFAULT 0,
    modseq INTEGER NOT NULL DEFAULT 0,
    newest INTEGER NOT NULL DEFAULT 0,         -- the latest arrival that was seen in it
    UNIQUE (mailbox, name)
);

-- The bucket that each name in a folder table stood for, so that a rename does not lose it.
CREATE TABLE imap_buckets (
    mailbox TEXT NOT NULL,
    name TEXT NOT NULL COLLATE NOCASE,
    bucket_id INTEGER NOT NULL,
    PRIMARY KEY (mailbox, name)
) WITHOUT ROWID;

-- A row for each copy of a message. TrackedMessage describes the columns.
CREATE TABLE imap_messages (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    folder_id INTEGER NOT NULL REFERENCES imap_folders ON DELETE CASCADE,
    uid INTEGER,
    identity BLOB,
    arrived INTEGER NOT NULL,
    size INTEGER NOT NULL,
    since REAL NOT NULL,
    task TEXT,
    is_copy INTEGER NOT NULL,
    moved_by_user INTEGER NOT NULL,
    message_id INTEGER,
    label_position INTEGER NOT NULL,
    unlabelled_folder_id INTEGER,
    target_id INTEGER,
    requested INTEGER NOT NULL,
    in_flight INTEGER NOT NULL,
    cleaned_up INTEGER NOT NULL
);
CREATE INDEX imap_places ON imap_messages (folder_id, uid);
CREATE INDEX imap_identities ON imap_messages (identity);
CREATE INDEX imap_tasks ON imap_messages (folder_id, task) WHERE task IS NOT NULL;
CREATE INDEX imap_moves ON imap_messages (folder_id) WHERE target_id IS NOT NULL;
CREATE INDEX imap_judged ON imap_messages (message_id) WHERE message_id IS NOT NULL;
CREATE INDEX imap_user_moves ON imap_messages (folder_id, since) WHERE moved_by_user;
CREATE INDEX imap_gone ON imap_messages (since) WHERE uid IS NULL;
