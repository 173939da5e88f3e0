-- Each reset of the dashboard's count, so that one can be taken back.
CREATE TABLE resets (epoch INTEGER PRIMARY KEY, at REAL NOT NULL);
INSERT INTO resets SELECT epoch, reset_at FROM state WHERE reset_at IS NOT NULL;
ALTER TABLE state DROP COLUMN reset_at;

-- The verdicts that were drawn at random, and the number of the spot check that drew each.
CREATE TABLE spot_checks (seq INTEGER PRIMARY KEY, number INTEGER NOT NULL);
