"""Queueing many rows again at once: for a refresh, for new settings, or after a site has shut us out."""

import json

from crawler.model import ASSET, ENTRY, FETCHED, GUESS, SITEMAP, Reason
from crawler.store.bits import to_bits
from crawler.store.moves import QUEUED, Move, move
from crawler.store.rows import UNSAVED, Rows


def failed(rows: Rows) -> None:
    _where(rows, f"{UNSAVED} AND state = 'failed'", hops=0)


def forbidden(rows: Rows, site: str | None = None) -> None:
    condition = f"""{UNSAVED} AND site = coalesce(?, site)
                    AND ((state = 'error' AND status IN (401, 403)) OR (state = 'failed' AND rule = ?))"""
    _where(rows, condition, site, Reason.LOGIN_REQUIRED)


def wrong_guesses(rows: Rows) -> None:
    _where(rows, f"{UNSAVED} AND state = 'absent' AND rule = '' AND roles = ?", to_bits(GUESS))


def for_refresh(rows: Rows, *, is_quick: bool = False) -> None:
    """A quick one leaves the good copies for later, but for the entries and the sitemaps."""
    condition, *parameters = _refreshed(rows)
    if is_quick:
        condition += f" AND (state != 'saved' OR roles & {to_bits(ENTRY | SITEMAP | GUESS)})"
    _where(rows, condition, *parameters, hops=0)


def not_yet_refreshed(rows: Rows) -> list[int]:
    """The good copies that a quick refresh has left so far."""
    condition, *parameters = _refreshed(rows)
    began = "SELECT began_at FROM refreshes ORDER BY number DESC LIMIT 1"
    query = f"SELECT id FROM urls WHERE {condition} AND state = 'saved' AND coalesce(fetched_at, 0) <= ({began})"
    return [id for (id,) in rows.database.execute(query, parameters)]


def _refreshed(rows: Rows) -> tuple[str, int, str, str]:
    """A condition and its parameters, for the rows that a refresh asks for.

    Not assets that no page names any more and that have a query: a site may make up new ones for ever. Nor the data of
    scripts, which is queued when its page has fetched it again.
    """
    versioned = list(rows.ids_where("state = 'saved' AND roles = ? AND instr(url, '?')", to_bits(ASSET)))
    condition = """roles NOT IN (0, ?) AND state != 'queued' AND state != 'set aside'
                   AND (state != 'skipped' OR rule = ? OR id IN (SELECT id FROM copies))
                   AND id NOT IN (SELECT value FROM json_each(?))"""
    return condition, to_bits(FETCHED), Reason.ROBOTS, json.dumps(list(set(versioned) - rows.led_to(versioned)))


def unrendered(rows: Rows, *, shells_only: bool) -> None:
    pages = "SELECT id FROM copies WHERE rendered_digest IS NULL AND (shell OR (page AND NOT ?))"
    _where(rows, f"state = 'saved' AND roles AND id IN ({pages})", shells_only)


def pages(rows: Rows, *, rendered_only: bool) -> None:
    pages = "SELECT id FROM copies WHERE rendered_digest IS NOT NULL OR (page AND NOT ?)"
    _where(rows, f"state = 'saved' AND id IN ({pages})", rendered_only)


def _where(rows: Rows, condition: str, *parameters: object, **columns: int) -> None:
    move(rows.database, Move.QUEUE, QUEUED, condition, *parameters, attempts=0, **columns)
