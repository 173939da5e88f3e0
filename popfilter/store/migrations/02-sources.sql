-- A label says where it came from: 'correction', 'confirmation' or 'folder'.
ALTER TABLE labels ADD COLUMN source TEXT NOT NULL DEFAULT 'folder';
UPDATE labels SET source = iif(correction, 'correction', 'confirmation') WHERE message_id IS NOT NULL;
ALTER TABLE labels DROP COLUMN correction;

-- Why a message got its verdict. The magnet is as it was then, and goes when the text is purged.
ALTER TABLE messages ADD COLUMN reason TEXT NOT NULL DEFAULT 'score';
ALTER TABLE messages ADD COLUMN magnet_field TEXT;
ALTER TABLE messages ADD COLUMN magnet_value TEXT;
-- Verdicts that were held back had this score in place of their own.
UPDATE messages SET reason = 'untrained' WHERE verdict_id IS NULL AND abs(score - 0.59) < 1e-9;

-- Whether it may be learned as mail left alone.
ALTER TABLE messages ADD COLUMN learnable INTEGER NOT NULL DEFAULT 1;

CREATE INDEX corrected_messages ON messages (seq) WHERE corrected;

-- Mail that was read and left where it was filed, in the order in which that was noticed.
CREATE TABLE read_in_place (
    number INTEGER PRIMARY KEY,
    message_id INTEGER NOT NULL UNIQUE,
    after_position INTEGER NOT NULL            -- of the newest label at that moment
);

-- Shows damage that leaves an example readable.
ALTER TABLE examples ADD COLUMN checksum INTEGER;
UPDATE examples SET checksum = crc32(CAST(sender || subject || header || text || markup AS BLOB));

-- The latest reading of the clock that a purge may go by, and a later one that is not believed yet.
ALTER TABLE state ADD COLUMN trusted_time REAL;
ALTER TABLE state ADD COLUMN claimed_time REAL;
UPDATE state SET trusted_time = (SELECT at FROM messages ORDER BY seq DESC LIMIT 1);
