"""Write the frozen folders with a released crawler:

    PYTHONPATH=tests/support python tests/store/freeze_folders.py CRAWLER DIR

Run it once for each released format, into a new DIR. Folders that are already frozen must stay as they are.
"""

import contextlib
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import released_sites as released
from sites import Site

_COMMIT_SECONDS = 2  # ample for what has been fetched to be committed


def freeze_refreshed(crawler, folder, site, code):
    with contextlib.closing(Site(released.proxied(site(refreshed=False)))) as proxy:
        options = {"env": released.environment(proxy), "timeout": 60}
        assert subprocess.run([crawler, "crawl", released.ORIGIN, "-o", folder], **options).returncode == code
        proxy.routes = released.proxied(site())
        assert subprocess.run([crawler, "refresh", folder], **options).returncode == code


def freeze_midway(crawler, folder, routes, held_path, stop, *flags):
    """Crawl one URL at a time, and send the signal `stop` while the site holds back its answer for `held_path`."""
    reached, stopped = threading.Event(), threading.Event()

    def hold(seen):
        reached.set()
        stopped.wait()
        return routes[held_path]

    with contextlib.closing(Site(released.proxied(routes | {held_path: hold}))) as proxy:
        command = [crawler, "crawl", released.ORIGIN, "-o", folder, "--concurrency", "1", *flags]
        with subprocess.Popen(command, env=released.environment(proxy), cwd=released.SPIDER.parent) as process:
            was_reached = reached.wait(60)
            time.sleep(_COMMIT_SECONDS)
            process.send_signal(stop)
        stopped.set()
    assert was_reached


def main(crawler, destination):
    into = Path(destination).resolve()
    into.mkdir(exist_ok=True)
    assert not any(into.iterdir()), f"{into} is not empty"
    freeze_refreshed(crawler, into / "finished", released.finished, 3)  # as its trap is set aside
    freeze_refreshed(crawler, into / "edited", released.edited, 0)
    freeze_midway(crawler, into / "killed", released.killed(), "/3", signal.SIGKILL)
    freeze_midway(crawler, into / "spider", released.spider(), "/b", signal.SIGTERM, "--spider", released.SPIDER.name)
    freeze_midway(crawler, into / "rendered", released.rendered(), "/second", signal.SIGTERM, "--render", "always")


if __name__ == "__main__":
    main(*sys.argv[1:])
