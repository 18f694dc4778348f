-- What a folder gains at its first refresh, beside the twins of past.py.

CREATE INDEX IF NOT EXISTS past_keys ON past_urls (key);

-- Each refresh that the folder can show.
CREATE TABLE IF NOT EXISTS refreshes (number INTEGER PRIMARY KEY, began_at REAL NOT NULL, has_changed INTEGER NOT NULL);

-- Whether a copy that a refresh replaced had the same text as its replacement. pruning.py clears it.
CREATE TABLE IF NOT EXISTS same_texts (refresh INTEGER, id INTEGER, is_same INTEGER NOT NULL, PRIMARY KEY (refresh, id));

-- The files under previous/ that are not named by their digests, since an earlier release put them there.
CREATE TABLE IF NOT EXISTS older_files (digest BLOB PRIMARY KEY, name TEXT NOT NULL);
