-- The name and fingerprint are those that the configuration gave when it was last compared with
-- this table. They let an edit be told from a new account. A NULL fingerprint fits any.
ALTER TABLE accounts ADD COLUMN name TEXT;
ALTER TABLE accounts ADD COLUMN fingerprint TEXT DEFAULT '';
ALTER TABLE accounts ADD COLUMN first_mailbox TEXT;  -- NULL until an edit changes the mailbox
ALTER TABLE accounts ADD COLUMN delivered INTEGER NOT NULL DEFAULT 0;  -- since it was last removed

INSERT INTO accounts (mailbox, delivered) SELECT DISTINCT account, 1 FROM tallies WHERE 1
    ON CONFLICT DO UPDATE SET delivered = 1;
UPDATE accounts SET fingerprint = NULL;

-- However a fetch ends, the account that its mail came from is on the list.
CREATE TRIGGER list_account AFTER INSERT ON messages BEGIN
    INSERT INTO accounts (mailbox, delivered) VALUES (new.account, 1)
        ON CONFLICT DO UPDATE SET delivered = 1 WHERE NOT delivered;
END;

-- The running count now follows a message to another account too.
DROP TRIGGER tally_label;
CREATE TRIGGER tally_change AFTER UPDATE OF account, verdict_id, label_id, corrected ON messages BEGIN
    INSERT INTO tallies VALUES (
        old.day, old.epoch, old.account, old.method, ifnull(old.verdict_id, 0), old.junk,
        ifnull(old.label_id, 0), old.corrected, -1
    ), (
        new.day, new.epoch, new.account, new.method, ifnull(new.verdict_id, 0), new.junk,
        ifnull(new.label_id, 0), new.corrected, 1
    ) ON CONFLICT DO UPDATE SET count = count + excluded.count;
END;
