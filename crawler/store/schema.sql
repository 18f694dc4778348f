-- docs/folder-format.md describes these tables. Any change needs a new FORMAT and a migration.

CREATE TABLE meta (name TEXT PRIMARY KEY, value TEXT NOT NULL);

-- Both the queue and the seen set. A row stays 'queued' until its result is committed.
CREATE TABLE urls (
    id INTEGER PRIMARY KEY,
    key TEXT NOT NULL UNIQUE,
    url TEXT NOT NULL,
    site TEXT NOT NULL,
    state TEXT NOT NULL,
    reason TEXT NOT NULL DEFAULT '',
    detail TEXT NOT NULL DEFAULT '',
    roles INTEGER NOT NULL,
    depth INTEGER NOT NULL,
    referrer INTEGER,
    attempts INTEGER NOT NULL DEFAULT 0,
    hops INTEGER NOT NULL DEFAULT 0,
    barren INTEGER NOT NULL DEFAULT 0,
    call BLOB,
    status INTEGER,
    location TEXT,
    elapsed REAL,
    fetched_at REAL,
    change TEXT
);
CREATE INDEX queue ON urls (site, depth) WHERE state = 'queued';
CREATE INDEX unsaved ON urls (state, reason) WHERE state != 'queued' AND state != 'saved';

-- The ids that a row leads to, as a JSON array; negative where the step adds no depth.
CREATE TABLE links (source INTEGER PRIMARY KEY, targets BLOB NOT NULL);

-- The last good body of a URL. It outlives later errors.
CREATE TABLE copies (
    id INTEGER PRIMARY KEY,
    file TEXT NOT NULL,
    status INTEGER NOT NULL,
    headers BLOB NOT NULL,
    content_type TEXT NOT NULL,
    size INTEGER NOT NULL,
    digest BLOB NOT NULL,
    rendered_digest BLOB,
    title TEXT NOT NULL,
    page INTEGER NOT NULL,
    shell INTEGER NOT NULL,
    saved_at REAL NOT NULL,
    damaged INTEGER NOT NULL DEFAULT 0,
    gone INTEGER NOT NULL DEFAULT 0,
    next_digest BLOB  -- of a replacement that may or may not have reached the disk
);

-- Who has which name under pages/, in the order of writing. A folder has no owner.
CREATE TABLE names (seq INTEGER PRIMARY KEY, folded TEXT NOT NULL UNIQUE, name TEXT NOT NULL, owner INTEGER);

CREATE TABLE items (page INTEGER NOT NULL, position INTEGER NOT NULL, json TEXT NOT NULL, PRIMARY KEY (page, position));

CREATE TABLE robots (origin TEXT PRIMARY KEY, text TEXT NOT NULL);

-- Running counts, so that status takes no longer for a large crawl.
CREATE TABLE tally (state TEXT, reason TEXT, count INTEGER NOT NULL, PRIMARY KEY (state, reason)) WITHOUT ROWID;
CREATE TABLE totals (files INTEGER, pages INTEGER, shells INTEGER, bytes INTEGER);
INSERT INTO totals VALUES (0, 0, 0, 0);

CREATE TRIGGER url_added AFTER INSERT ON urls BEGIN
    INSERT INTO tally VALUES (new.state, new.reason, 1) ON CONFLICT (state, reason) DO UPDATE SET count = count + 1;
END;
CREATE TRIGGER url_moved AFTER UPDATE OF state, reason ON urls BEGIN
    UPDATE tally SET count = count - 1 WHERE state = old.state AND reason = old.reason;
    INSERT INTO tally VALUES (new.state, new.reason, 1) ON CONFLICT (state, reason) DO UPDATE SET count = count + 1;
END;
CREATE TRIGGER copy_added AFTER INSERT ON copies BEGIN
    UPDATE totals SET files = files + 1, pages = pages + new.page, shells = shells + new.shell, bytes = bytes + new.size;
END;
CREATE TRIGGER copy_changed AFTER UPDATE OF size, gone ON copies BEGIN
    UPDATE totals SET files = files + old.gone - new.gone, pages = pages + new.page * (old.gone - new.gone),
        shells = shells + new.shell * (old.gone - new.gone), bytes = bytes + new.size * (NOT new.gone) - old.size * (NOT old.gone);
END;
CREATE TRIGGER copy_removed AFTER DELETE ON copies WHEN NOT old.gone BEGIN
    UPDATE totals SET files = files - 1, pages = pages - old.page, shells = shells - old.shell, bytes = bytes - old.size;
END;
