-- Senders sort as they are shown, without quotes or angle brackets.
DROP INDEX by_sender;
CREATE INDEX by_sender ON messages (
    ltrim(replace(sender, '"', ''), '< ') COLLATE NOCASE,
    seq, day, account, label_id, verdict_id, corrected, sender
) WHERE subject IS NOT NULL;
