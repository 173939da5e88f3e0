CREATE TABLE magnets_by_account (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    field TEXT NOT NULL,
    value TEXT NOT NULL,                       -- * is a wildcard, and \* an asterisk
    bucket_id INTEGER NOT NULL REFERENCES buckets,
    account TEXT NOT NULL DEFAULT '',          -- as in messages; '' is every account
    UNIQUE (field, value, account)
);
-- Old verdicts name deleted magnets too, so no ID may be used again.
INSERT INTO sqlite_sequence SELECT 'magnets_by_account', seq FROM sqlite_sequence WHERE name = 'magnets';
INSERT INTO magnets_by_account SELECT id, field, replace(value, '*', '\*'), bucket_id, '' FROM magnets;
DROP TABLE magnets;
ALTER TABLE magnets_by_account RENAME TO magnets;

CREATE TRIGGER magnets_follow_account AFTER UPDATE OF mailbox ON accounts BEGIN
    UPDATE OR REPLACE magnets SET account = new.mailbox WHERE account = old.mailbox;
END;

-- The addresses in the user's sent mail.
CREATE TABLE correspondents (
    address TEXT NOT NULL,
    own INTEGER NOT NULL,                      -- the user wrote from it, rather than to it
    PRIMARY KEY (address, own)
) WITHOUT ROWID;
