"""Tab completion, in real shells on a terminal."""

import os
import pty
import select
import shutil
import subprocess
import time

import pytest

from crawler.cli import run

# How each shell is started, and what then loads the script.
SHELLS = {
    "bash": ("--norc", "source _crawler"),
    "zsh": ("--no-rcs", "fpath=($PWD $fpath); autoload -U compinit; compinit -uD"),
    "fish": ("--no-config", "source _crawler"),
}
COMPLETED = {
    "ref": "refresh",
    "status sav": "status saved.test",
    "crawl a.test --external-a": "crawl a.test --external-assets",
    "crawl a.test -c log": "crawl a.test -c login.toml",
    "crawl a.test --scope pre": "crawl a.test --scope prefix",
    "resume --render al": "resume --render always",
    "resume --render auto sav": "resume --render auto saved.test",
    "export saved.test --format mar": "export saved.test --format markdown",
}


@pytest.mark.parametrize("shell", SHELLS)
def test_tab_completes_commands_flags_values_and_paths(shell, tmp_path, capsys):
    if not shutil.which(shell):
        pytest.skip(f"needs {shell}")
    assert run(["completion", shell]) == 0
    (tmp_path / "_crawler").write_text(capsys.readouterr().out)
    (tmp_path / "saved.test").mkdir()
    (tmp_path / "login.toml").touch()
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/crawler").write_text('#!/bin/sh\necho "$@" >> typed\n')
    (tmp_path / "bin/crawler").chmod(0o755)
    (typed := tmp_path / "typed").touch()
    flag, loading = SHELLS[shell]
    environment = {"HOME": str(tmp_path), "TERM": "dumb", "PATH": f"{tmp_path / 'bin'}:{os.environ['PATH']}"}
    ours, theirs = pty.openpty()
    streams = dict.fromkeys(["stdin", "stdout", "stderr"], theirs)
    command = ["setsid", "--ctty", shell, flag, "-i"]
    with subprocess.Popen(command, cwd=tmp_path, env=environment, **streams) as process:
        try:
            keys = [f"{loading}; crawler ready\n", *(f"crawler {start}\t\n" for start in COMPLETED)]
            for done, line in enumerate(keys):
                os.write(ours, line.encode())
                deadline = time.monotonic() + 20
                while typed.read_text().count("\n") == done and time.monotonic() < deadline:
                    if select.select([ours], [], [], 0.02)[0]:
                        os.read(ours, 65536)
        finally:
            process.kill()
            os.close(ours)
            os.close(theirs)
    assert [line.rstrip("/") for line in typed.read_text().splitlines()] == ["ready", *COMPLETED.values()]
