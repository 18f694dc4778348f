import contextlib
import http.client
import re
import signal
import subprocess
import sys
from typing import NamedTuple

import pytest


class Got(NamedTuple):
    status: int
    headers: http.client.HTTPMessage
    body: bytes


class Server:
    def __init__(self, process):
        self.process = process
        self.address = process.stdout.readline().strip()
        self.port = int(re.match(r"http://127\.0\.0\.1:(\d+)/", self.address)[1])
        self.origin = f"http://127.0.0.1:{self.port}"

    def get(self, target, method="GET", **headers):
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)) as connection:
            connection.request(method, target, headers={name.replace("_", "-"): each for name, each in headers.items()})
            answer = connection.getresponse()
            return Got(answer.status, answer.headers, answer.read())

    def stop(self):
        """Gives all that it said."""
        self.process.send_signal(signal.SIGTERM)
        said = self.process.communicate(timeout=60)[1]
        assert self.process.returncode == 0 and "Traceback" not in said, said
        return said


@pytest.fixture
def served(out):
    """Start `crawler serve` on the crawl folder."""
    with contextlib.ExitStack() as stack:

        def start():
            command = [sys.executable, "-m", "crawler", "serve", str(out), "--port", "0"]
            process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
            stack.enter_context(process)
            stack.callback(process.kill)
            return Server(process)

        yield start
