"""An undo is exact, and whatever ends it leaves the folder wholly before it or wholly after it."""

from crawler.errors import FolderError
from crawler.store.folder import CrawlFolder
from simulator.checks import Shown, expect
from simulator.machine import MISHAPS, Died


def outcome(path, as_of=None):
    """All that a user can see of a folder. Each body is checked against its digest."""
    with CrawlFolder(path, as_of=as_of) as folder:
        shown = Shown(folder, "")
        links = folder.database.execute("SELECT * FROM leads ORDER BY source").fetchall()
        return {name: getattr(shown, name) for name in ("status", "records", "bodies", "damaged", "items")} | {
            "links": links,
            "refresh": folder.refresh,
        }


def undo(simulation, dice, path, earlier, *, may_have_strays):
    """`earlier` is the outcome of the first crawl, which has since been refreshed."""
    _expect_same(outcome(path, as_of=0), earlier, "as of the first crawl")
    if (now := outcome(path))["bodies"] == earlier["bodies"]:
        return
    simulation.disk.sync()
    while now["refresh"]:  # a spider that was stopped starts over, which is one more refresh
        mishap = dice.choice([None, *MISHAPS])
        simulation.say("== undo")
        try:
            if not simulation.undo(path, mishap=mishap, at=dice.randrange(14)):
                raise AssertionError("there was nothing to undo")
        except (Died, FolderError):
            with CrawlFolder(path) as folder:
                is_pending = folder.database.get("undoing")
            if (cut_short := outcome(path))["refresh"] == now["refresh"]:
                _expect_same(cut_short, now, "after an undo that never began")
            elif is_pending:
                simulation.undo(path)
                _expect_same(outcome(path), cut_short, "once the undo was finished")
        if (now := outcome(path))["refresh"] and now["bodies"] == earlier["bodies"]:
            return  # the refreshes that are left changed nothing
    _expect_same(now, earlier, "after undo")
    with CrawlFolder(path) as folder:
        strays = Shown(folder, "").strays
    expect(may_have_strays or not strays, f"undo left the files {strays}")


def _expect_same(found, due, when):
    for name, value in due.items():
        expect(found[name] == value, f"{when} the {name} are {found[name]}, not {value}")
