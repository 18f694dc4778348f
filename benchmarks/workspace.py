"""Where the benchmarks work: what is downloaded once and kept, and a network with no way out."""

import ctypes
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

WORK = Path(tempfile.gettempdir()) / "crawler-benchmarks"
# Each is a virtual environment. Crawl4AI has its own, so that its pins hold back no other peer.
ENVIRONMENTS = {"peers": ["scrapy", "crawlee[parsel,playwright]"], "crawl4ai": ["crawl4ai"]}
CLONE_NEWNET = 0x40000000


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def folder(name: str) -> Path:
    WORK.mkdir(mode=0o700, exist_ok=True)
    # Programs are run from here, and anyone can take a name in the temp directory.
    if WORK.lstat().st_uid != os.getuid():
        raise SystemExit(f"{WORK} belongs to another user: set TMPDIR to a folder of your own.")
    (WORK / name).mkdir(parents=True, exist_ok=True)
    return WORK / name


def cached(name: str, build: Callable[[Path], None]) -> Path:
    """Return the named folder, building it first unless an earlier build ran to its end."""
    path = folder(name)
    if not (path / ".complete").exists():
        say(f"setting up {path}")
        shutil.rmtree(path)
        build(folder(name))
        (path / ".complete").touch()
    return path


def call(*command: str | Path, cwd: Path | None = None) -> None:
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True, timeout=900, check=False)
    if done.returncode:
        raise SystemExit(f"{' '.join(map(str, command))} failed:\n{done.stdout}{done.stderr}")


@contextmanager
def only_loopback() -> Iterator[None]:
    """Applications and real pages name outside hosts, which neither they nor a crawler may reach."""
    libc = ctypes.CDLL(None, use_errno=True)
    with Path("/proc/thread-self/ns/net").open("rb") as outside:
        if libc.unshare(CLONE_NEWNET):
            raise SystemExit(f"Cannot make a network namespace: {os.strerror(ctypes.get_errno())}")
        try:
            call("ip", "link", "set", "lo", "up")
            yield
        finally:
            if libc.setns(outside.fileno(), CLONE_NEWNET):
                raise SystemExit(f"Cannot leave the network namespace: {os.strerror(ctypes.get_errno())}")


def unpack_packages(packages: tuple[str, ...], into: Path) -> None:
    """Unpack into one tree, so that the docs' relative symlinks into libjs-* packages resolve."""
    call("apt-get", "download", *packages, cwd=into)
    for archive in list(into.glob("*.deb")):
        call("dpkg-deb", "-x", archive, into)
        archive.unlink()


def python_of(environment: str) -> Path:
    return WORK / environment / "bin" / "python"


def install(environment: str) -> None:
    python, packages = python_of(environment), ENVIRONMENTS[environment]

    def build(path: Path) -> None:
        call(sys.executable, "-m", "venv", path)
        if uv := shutil.which("uv", path=os.pathsep.join([os.path.dirname(sys.executable), *os.get_exec_path()])):
            call(uv, "pip", "install", "--compile-bytecode", "--python", python, *packages)
        else:
            call(python, "-m", "pip", "install", *packages)

    cached(environment, build)
