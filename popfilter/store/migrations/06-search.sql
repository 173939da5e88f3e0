-- Words are folded before they reach the index, which is filled again after the next fetch or at
-- the next search. Vowel signs are part of a word.
DROP TABLE search;
CREATE VIRTUAL TABLE search USING fts5 (
    words, content = '', columnsize = 0,
    tokenize = "unicode61 remove_diacritics 0 categories 'L* N* M* Co'"
);
UPDATE state SET indexed_seq = 0;
