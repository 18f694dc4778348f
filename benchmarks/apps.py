"""Real applications from Debian's packages: seeded once, and served by Apache where there is only loopback."""

import os
import secrets
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

from benchmarks.server import HOST, Tally
from benchmarks.workspace import cached, call, only_loopback

# Port 80 is free in a new namespace. wget2 1.99 leaves any other out of its Host header, and WordPress then redirects.
ORIGIN = f"http://{HOST}"
SEEDS = Path(__file__).resolve().parent / "seeds"
MEDIAWIKI_CODE = "/usr/share/mediawiki"
USER = "www-data"
AS_USER = ("setpriv", f"--reuid={USER}", f"--regid={USER}", "--init-groups")
PACKAGES = ("iproute2", "apache2", "libapache2-mod-php", "php-cli", "php-gd", "php-mbstring", "php-xml")

MODULES = Path("/usr/lib/apache2/modules")
APACHE_CONF = """
ServerName {host}
Listen {host}:80
User {user}
Group {user}
PidFile apache.pid
ErrorLog error.log
CustomLog access.log "%>s %r"
TypesConfig /etc/mime.types
DirectoryIndex index.php
StartServers 32
MaxSpareServers 32
MaxRequestWorkers 32
<Files *.php>
    SetHandler application/x-httpd-php
</Files>
"""
MEDIAWIKI_SETTINGS = """
$wgSQLiteDataDir = __DIR__ . '/database';
$wgCacheDirectory = __DIR__ . '/cache';
$wgUploadDirectory = __DIR__ . '/images';
$wgEnableUploads = true;
$wgFileExtensions = ['png', 'pdf'];
$wgUseImageMagick = false;
$wgMainCacheType = CACHE_ACCEL;
$wgJobRunRate = 0;
"""


@dataclass(frozen=True)
class App:
    """An application. Its functions take the site's folder, which is at a new path each time."""

    name: str
    packages: tuple[str, ...]
    seed: Callable[[Path], None]  # also lists what a crawler must get, in pages.txt
    apache: str  # directives, in which {home} is the site's folder
    database: Callable[[Path], AbstractContextManager[None]] = lambda _: nullcontext()


@contextmanager
def serving(app: App) -> Iterator[tuple[int, Callable[[], Tally]]]:
    """Give the number of pages due, and the tally. Whatever is started meanwhile shares the site's namespace."""
    _require(app)

    def build(path: Path) -> None:
        with _home() as home:
            call("cp", "-r", SEEDS, home)
            app.seed(home)
            call("cp", "-a", home, path / "site")

    with only_loopback(), _home() as home:
        call("cp", "-aT", cached(f"sites/{app.name}", build) / "site", home)
        due = set(map(unquote, (home / "pages.txt").read_text().splitlines()))
        with app.database(home), _apache(app, home):
            yield len(due), lambda: _take_tally(home / "access.log", due)


def _require(app: App) -> None:
    if os.geteuid():
        raise SystemExit(f"The {app.name} row needs root, for a network namespace and to serve as {USER}.")
    packages = (*PACKAGES, *app.packages)
    query = ["dpkg-query", "-W", "-f", "${db:Status-Status}\n", *packages]
    if subprocess.run(query, capture_output=True, text=True, check=False).stdout.split() != ["installed"] * len(
        packages
    ):
        raise SystemExit(f"The {app.name} row needs: apt-get install {' '.join(packages)}")


@contextmanager
def _home() -> Iterator[Path]:
    """Not in the workspace, which the server's user cannot enter."""
    with tempfile.TemporaryDirectory(prefix="crawler-benchmarks-") as name:
        shutil.chown(name, USER, USER)
        yield Path(name)


@contextmanager
def _running(command: list[str], ready: Path) -> Iterator[None]:
    """Run a server, which makes the file `ready` once it listens."""
    # Apache signals its whole process group when it stops.
    with tempfile.TemporaryFile("w+") as log:
        server = subprocess.Popen(command, cwd=ready.parent, stdout=log, stderr=log, start_new_session=True)
        try:
            deadline = time.monotonic() + 60
            while not ready.exists():
                if server.poll() is not None or time.monotonic() > deadline:
                    log.seek(0)
                    raise SystemExit(f"The server did not start: {command!r}\n{log.read()}")
                time.sleep(0.05)
            yield
        finally:
            server.terminate()
            server.wait()


def _apache(app: App, home: Path) -> AbstractContextManager[None]:
    modules = {
        name: MODULES / f"mod_{name}.so" for name in ("mpm_prefork", "authz_core", "mime", "dir", "alias", "env")
    }
    modules["php"] = max(MODULES.glob("libphp*.so"))
    loads = "".join(f"LoadModule {name}_module {path}\n" for name, path in modules.items())
    (home / "apache.conf").write_text(loads + (APACHE_CONF + app.apache).format(host=HOST, user=USER, home=home))
    return _running(["/usr/sbin/apache2", "-DFOREGROUND", "-d", str(home), "-f", "apache.conf"], home / "apache.pid")


def _take_tally(log: Path, due: set[str]) -> Tally:
    time.sleep(0.5)  # Apache logs a request after it has answered
    requests = [line.split() for line in log.read_text().splitlines()]
    log.write_text("")
    requests = [words for words in requests if len(words) > 2 and words[2] != "*"]  # not Apache waking its workers
    sent = [unquote(words[2]) for words in requests if words[:2] == ["200", "GET"]]
    return Tally(pages=len(due.intersection(sent)), bodies=sum(path in due for path in sent), requests=len(requests))


def _mariadb_options(home: Path) -> list[str]:
    return ["--no-defaults", f"--datadir={home}/database", "--innodb-log-file-size=16M"]


def _mariadb(home: Path) -> AbstractContextManager[None]:
    socket = home / "mariadb.sock"
    options = [*_mariadb_options(home), "--skip-networking", "--skip-grant-tables", f"--socket={socket}"]
    return _running([*AS_USER, "/usr/sbin/mariadbd", *options], socket)


def _seed_wordpress(home: Path) -> None:
    root = home / "root"
    # Debian's tree is full of relative links into other packages, and some have no target.
    subprocess.run(["cp", "-rL", "/usr/share/wordpress", root], capture_output=True, check=False)
    shutil.copy(SEEDS / "wp-config.php", root)
    call("chown", "-R", f"{USER}:", home)
    call(*AS_USER, "mariadb-install-db", *_mariadb_options(home), cwd=home)
    (home / "database" / "blog").mkdir()
    shutil.chown(home / "database" / "blog", USER, USER)
    with _mariadb(home):
        for step in "install", "fill":
            call(*AS_USER, "php", "seeds/wordpress.php", ORIGIN, step, cwd=home)


def _seed_mediawiki(home: Path) -> None:
    def script(name: str, *arguments: str) -> None:
        settings = f"MW_CONFIG_FILE={home}/LocalSettings.php"
        call(*AS_USER, "env", settings, "php", f"{MEDIAWIKI_CODE}/maintenance/{name}.php", *arguments, cwd=home)

    where = f"--confpath={home}", f"--dbpath={home}/database", f"--server={ORIGIN}", "--scriptpath="
    script("install", *where, "--dbtype=sqlite", "--skins=Vector", f"--pass={secrets.token_hex()}", "Garden", "Admin")
    with (home / "LocalSettings.php").open("a") as settings:
        settings.write(MEDIAWIKI_SETTINGS)
    call(*AS_USER, "php", "seeds/mediawiki.php", cwd=home)
    script("importImages", "import")
    script("importDump", "--username-prefix=", "import.xml")
    script("runJobs")


WORDPRESS = App(
    "wordpress",
    ("wordpress", "wordpress-theme-twentytwentyone", "mariadb-server", "php-mysql"),
    _seed_wordpress,
    "DocumentRoot {home}/root\nFallbackResource /index.php\n",
    _mariadb,
)
MEDIAWIKI = App(
    "mediawiki",
    ("mediawiki", "php-sqlite3", "php-intl", "php-apcu"),
    _seed_mediawiki,
    f"DocumentRoot {MEDIAWIKI_CODE}\n"
    + "Alias /images {home}/images\nSetEnv MW_CONFIG_FILE {home}/LocalSettings.php\n",
)
