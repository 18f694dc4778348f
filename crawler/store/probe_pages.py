"""The rows of one site from which a probe may be chosen."""

from crawler.model import ENTRY, GUESS, LINK, Reason, Target
from crawler.store.bits import to_bits
from crawler.store.names import fold
from crawler.store.rows import Rows

_ENOUGH = 40
_COPY = f"page AND NOT gone AND NOT damaged AND location IS NULL AND (hops = 0 OR roles & {to_bits(ENTRY)})"
_UNIQUE = "NOT EXISTS (SELECT 1 FROM urls AS other WHERE other.fingerprint = {} AND other.id != urls.id AND {})"
_OWN = _UNIQUE.format("copies.fingerprint", f"other.roles != {to_bits(GUESS)}")
_HELD = f"state = 'queued' AND rule = '{Reason.PROVISIONAL}'"
_HELD_PAGE = f"{_HELD} AND {_UNIQUE.format('urls.fingerprint', '1')}"
_WAITS = f"((state = 'queued' AND NOT ({_HELD_PAGE})) OR (state = 'saved' AND roles = 0))"
_SPREAD = "ORDER BY id * 2654435761 % 4294967296"  # so that one deleted section cannot hold them all


def answered(rows: Rows, site: str, since: float) -> list[Target]:
    """Pages with a fingerprint of their own, which this crawl or refresh has had an answer for.

    Those that an earlier copy bore out come first, and then the oldest files.
    """
    pages = _of_site(rows, site, f"state = 'saved' AND roles != 0 AND saved_at >= ? AND {_COPY} AND {_OWN}", since)
    return sorted(pages, key=lambda page: (rows.history.is_new(page.id), _turn_of_writing(rows, page.id)))


def _turn_of_writing(rows: Rows, id: int) -> int:
    name = rows.database.value("SELECT file FROM copies WHERE id = ?", id)
    return int(rows.database.value("SELECT seq FROM names WHERE folded = ?", fold(name)) or id)


def earlier(rows: Rows, site: str, since: float) -> list[Target]:
    """Pages that had a fingerprint of their own, and have yet to answer or now give an answer that others give."""
    return _of_site(rows, site, f"{_WAITS} AND saved_at >= ? AND {_COPY} AND {_OWN} {_SPREAD}", since)


def rewritten(rows: Rows, site: str, since: float) -> list[Target]:
    """Pages whose new answer is held, and is like no other."""
    return _of_site(rows, site, f"{_HELD_PAGE} AND saved_at >= ? AND {_COPY} AND {_OWN}", since)


def repeated(rows: Rows, site: str, since: float) -> list[Target]:
    """Like `answered` and `earlier`, but other pages may say the same, so long as none awaits a second look."""
    awaiting = "SELECT 1 FROM provisional WHERE site = urls.site AND fingerprint = copies.fingerprint"
    condition = f"(state = 'saved' OR {_WAITS}) AND saved_at >= ? AND {_COPY} AND copies.fingerprint AND depth"
    return _of_site(rows, site, f"{condition} AND NOT EXISTS ({awaiting})", since)


def entries(rows: Rows, site: str) -> list[Target]:
    return _of_site(rows, site, "page AND depth = ?", 0)


def any_saved(rows: Rows, site: str, count: int = _ENOUGH) -> list[Target]:
    return _of_site(rows, site, f"state IN ('saved', 'queued') AND {_COPY} AND saved_at >= ?", 0, count)[:count]


def has_other_than(rows: Rows, site: str, fingerprint: int) -> bool:
    """Whether any page, good enough for a probe or not, has another fingerprint."""
    return bool(_of_site(rows, site, "page AND copies.fingerprint IS NOT ?", fingerprint, 1))


def unseen(rows: Rows, site: str) -> list[Target]:
    """Links that have never been asked for."""
    condition = (
        "state = 'queued' AND site = ? AND rule = '' AND fetched_at IS NULL AND roles = ? AND NOT instr(url, '?')"
    )
    return rows.targets_where(f"{condition} ORDER BY depth, id LIMIT {_ENOUGH}", site, to_bits(LINK))


def _of_site(rows: Rows, site: str, condition: str, parameter: float, count: int = _ENOUGH) -> list[Target]:
    """By ranges of keys, as no index holds the rows of a site. "0" is the character after "/"."""
    origins = (f"{scheme}://{www}{site}" for scheme in ("https", "http") for www in ("", "www."))
    query = f"key >= ? AND key < ? AND {condition} LIMIT {count}"
    return [target for origin in origins for target in rows.targets_where(query, f"{origin}/", f"{origin}0", parameter)]
