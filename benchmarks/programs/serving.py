"""Starts `crawler serve`, and gets its first page 1,000 times: `python serving.py CRAWLER DIR`."""

import subprocess
import sys
from http.client import HTTPConnection
from urllib.parse import urlsplit

with subprocess.Popen([sys.argv[1], "serve", sys.argv[2]], stdout=subprocess.PIPE, text=True) as server:
    try:
        address = urlsplit(server.stdout.readline().strip())
        connection = HTTPConnection(address.netloc, timeout=30)
        for _ in range(1000):
            connection.request("GET", "/index.html")
            answer = connection.getresponse()
            if answer.status != 200 or not answer.read():
                raise SystemExit(f"/index.html answered {answer.status}")
    finally:
        server.terminate()
