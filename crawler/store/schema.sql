-- docs/folder-format.md describes these tables. Any change needs a new FORMAT and a migration.
-- A folder that has been refreshed has a twin of each (see past.py), which a migration must change too.

CREATE TABLE meta (name TEXT PRIMARY KEY, value TEXT NOT NULL);

-- Both the queue and the seen set. A row stays 'queued' until its result is committed. moves.py has its moves.
CREATE TABLE urls (
    id INTEGER PRIMARY KEY,
    key TEXT NOT NULL UNIQUE,
    url TEXT NOT NULL,
    site TEXT NOT NULL,
    state TEXT NOT NULL,
    reason TEXT NOT NULL DEFAULT '',
    detail TEXT NOT NULL DEFAULT '',
    roles INTEGER NOT NULL,  -- how it was met: see bits.py
    depth INTEGER NOT NULL,  -- infinity if no clicks lead to it
    referrer INTEGER,
    attempts INTEGER NOT NULL DEFAULT 0,
    hops INTEGER NOT NULL DEFAULT 0,
    in_doubt INTEGER NOT NULL DEFAULT 0,  -- it waits for evidence: see policy/views.py
    call BLOB,
    status INTEGER,
    location TEXT,
    elapsed REAL,
    fetched_at REAL,
    change TEXT,
    rule TEXT NOT NULL DEFAULT '',  -- that decided the state; `reason` is the same in words
    target INTEGER,  -- the row that `location` names
    view_of TEXT,  -- its pattern, if its answer was that of a view
    fingerprint INTEGER,  -- of its latest answer
    withheld INTEGER NOT NULL DEFAULT 0  -- from the Referer of its request: see Withheld in model.py
);

-- The rows that await a second look. One with an `answer` is still queued: the answer is held here, as MessagePack.
CREATE TABLE provisional (
    seq INTEGER PRIMARY KEY AUTOINCREMENT,
    id INTEGER NOT NULL UNIQUE,
    site TEXT NOT NULL,
    fingerprint INTEGER NOT NULL,
    answer BLOB
);

-- The ids that a saved body leads to, as a JSON array; negative where the step is no click.
CREATE TABLE links (source INTEGER PRIMARY KEY, targets BLOB NOT NULL);

-- The links of a saved body that will not be fetched, and have no rows: see skipped_links.py.
CREATE TABLE skipped_links (page INTEGER PRIMARY KEY, links BLOB NOT NULL);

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
    next_digest BLOB,  -- of a replacement that may or may not have reached the disk
    frame INTEGER NOT NULL DEFAULT 0,
    noindex INTEGER NOT NULL DEFAULT 0,
    fingerprint INTEGER
);

-- Who has which name under pages/, in the order of writing. A folder has no owner.
CREATE TABLE names (seq INTEGER PRIMARY KEY, folded TEXT NOT NULL UNIQUE, name TEXT NOT NULL, owner INTEGER);

CREATE TABLE items (page INTEGER NOT NULL, position INTEGER NOT NULL, json TEXT NOT NULL, PRIMARY KEY (page, position));

-- Each URL that has waited for evidence, and each page whose links do: see Candidate in policy/views.py.
CREATE TABLE evidence (
    id INTEGER PRIMARY KEY,
    stage INTEGER NOT NULL,
    turn INTEGER NOT NULL,
    rank INTEGER NOT NULL DEFAULT 0,
    link_group INTEGER,
    page INTEGER,
    tie INTEGER NOT NULL DEFAULT 0,
    named INTEGER NOT NULL DEFAULT 0,
    near INTEGER NOT NULL DEFAULT 0,
    steps INTEGER NOT NULL DEFAULT 0,
    news INTEGER NOT NULL DEFAULT 0,
    repeats INTEGER NOT NULL DEFAULT 0,
    noindex INTEGER NOT NULL DEFAULT 0,
    cost REAL NOT NULL DEFAULT 0,
    settled INTEGER NOT NULL DEFAULT 0,
    casts_doubt INTEGER NOT NULL DEFAULT 0
);

-- See Group in policy/views.py. The id is a hash of its shape and label.
CREATE TABLE link_groups (
    id INTEGER PRIMARY KEY,
    pattern TEXT NOT NULL,
    tie INTEGER NOT NULL,
    patience INTEGER NOT NULL,
    near INTEGER NOT NULL,
    steps INTEGER NOT NULL,
    fetched INTEGER NOT NULL,
    finds INTEGER NOT NULL,
    credit REAL NOT NULL,
    next_rank INTEGER  -- of the links that it has credit for, if any
);

-- By a hash of a shape and a label: the first URL that had both, and how many have.
CREATE TABLE labels (id INTEGER PRIMARY KEY, first INTEGER NOT NULL, count INTEGER NOT NULL);

CREATE TABLE robots (origin TEXT PRIMARY KEY, text TEXT NOT NULL);
