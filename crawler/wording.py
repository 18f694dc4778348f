"""Numbers and reasons as people read them."""

# A reason's own text is stored in folders, and programs read it in JSON and CSV. So it stays, and people get these.
_PLAINLY = {
    "past max_depth": "beyond --max-depth",
    "past max_pages": "beyond --max-pages",
    "past max_pages_per_site": "beyond --max-pages-per-site",
    "past max_file_size": "larger than --max-file-size",
    "max_time is up": "--max-time is up",
    "outside the prefix": "outside the start URL's folder",
    "matches no include pattern": "not matched by --include",
    "excluded": "matched by --exclude",
    "assets are off": "left out by --no-assets",
    "nofollow": "linked from a nofollow page",
    "action": "may be an action that changes the site",
    "view": "another view of a page",
}


def plainly(reason: str, detail: str | None = None) -> str:
    return _PLAINLY.get(reason, reason) + (f" ({detail})" if detail else "")


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def size(number: float) -> str:
    for unit in ("B", "KB", "MB", "GB"):
        if number < 1000 or unit == "GB":
            break
        number /= 1000
    return f"{number:,.0f} B" if unit == "B" else f"{number:,.1f} {unit}"


def duration(seconds: float) -> str:
    if seconds < 60:
        return f"{seconds:.1f} s" if seconds < 10 else f"{seconds:.0f} s"
    minutes, seconds = divmod(int(seconds), 60)
    return f"{minutes} min {seconds} s" if minutes < 60 else f"{minutes // 60} h {minutes % 60} min"
