-- All that follows from the tables of schema.sql. A migration drops these and makes them anew.

CREATE INDEX queue ON urls (site, depth) WHERE state = 'queued';
CREATE INDEX unsaved ON urls (state, rule) WHERE state != 'queued' AND state != 'saved';
CREATE INDEX waiting ON urls (id) WHERE rule = 'it waits for evidence';
CREATE INDEX sampled ON urls (view_of) WHERE view_of IS NOT NULL;
CREATE INDEX open_links ON evidence (stage, rank) WHERE stage IN (1, 3);
CREATE INDEX left_out ON evidence (link_group, rank, steps, turn) WHERE stage = 0;
CREATE INDEX groups_with_credit ON link_groups (next_rank) WHERE next_rank IS NOT NULL;
CREATE INDEX fingerprints ON urls (fingerprint) WHERE fingerprint IS NOT NULL;
CREATE INDEX provisional_groups ON provisional (site, fingerprint);

CREATE TRIGGER no_longer_provisional AFTER UPDATE OF state ON urls
WHEN old.state = 'queued' AND old.rule != '' OR new.state IN ('queued', 'skipped', 'absent') BEGIN
    DELETE FROM provisional WHERE id = new.id;
END;

-- Like `links`, but a row that redirects leads only there. It still does while a refresh has it queued again.
CREATE VIEW leads AS
    SELECT id AS source, location IS NOT NULL AND target IS NOT NULL AND state IN ('redirected', 'queued') AS redirects,
        iif(location IS NOT NULL AND target IS NOT NULL AND state IN ('redirected', 'queued'),
            '[-' || target || ']', CAST(targets AS TEXT)) AS targets
    FROM urls LEFT JOIN links ON links.source = id;

-- Running counts, so that status takes no longer for a large crawl.
CREATE TABLE tally (
    state TEXT, rule TEXT, reason TEXT, count INTEGER NOT NULL, PRIMARY KEY (state, rule, reason)
) WITHOUT ROWID;
INSERT INTO tally SELECT state, rule, reason, count(*) FROM urls GROUP BY state, rule, reason;

CREATE TRIGGER url_added AFTER INSERT ON urls BEGIN
    INSERT INTO tally VALUES (new.state, new.rule, new.reason, 1) ON CONFLICT DO UPDATE SET count = count + 1;
END;
CREATE TRIGGER url_moved AFTER UPDATE OF state, rule, reason ON urls BEGIN
    UPDATE tally SET count = count - 1 WHERE state = old.state AND rule = old.rule AND reason = old.reason;
    INSERT INTO tally VALUES (new.state, new.rule, new.reason, 1) ON CONFLICT DO UPDATE SET count = count + 1;
END;

CREATE TABLE totals (files INTEGER, pages INTEGER, frames INTEGER, shells INTEGER, bytes INTEGER);
INSERT INTO totals SELECT count(*), total(page), total(frame), total(shell), total(size) FROM copies WHERE NOT gone;

CREATE TRIGGER copy_added AFTER INSERT ON copies WHEN NOT new.gone BEGIN
    UPDATE totals SET files = files + 1, pages = pages + new.page, frames = frames + new.frame,
        shells = shells + new.shell, bytes = bytes + new.size;
END;
CREATE TRIGGER copy_removed AFTER DELETE ON copies WHEN NOT old.gone BEGIN
    UPDATE totals SET files = files - 1, pages = pages - old.page, frames = frames - old.frame,
        shells = shells - old.shell, bytes = bytes - old.size;
END;
CREATE TRIGGER copy_changed AFTER UPDATE OF size, gone, page, frame ON copies BEGIN
    UPDATE totals SET files = files + old.gone - new.gone,
        pages = pages + new.page * (NOT new.gone) - old.page * (NOT old.gone),
        frames = frames + new.frame * (NOT new.gone) - old.frame * (NOT old.gone),
        shells = shells + new.shell * (old.gone - new.gone),
        bytes = bytes + new.size * (NOT new.gone) - old.size * (NOT old.gone);
END;
