"""Looking up the names of many sites."""

import socket
import threading

from sites import page


def test_names_whose_lookups_hang_hold_up_no_other_site(serve, crawl, monkeypatch):
    site, was_asked = serve({"/": lambda seen: was_asked.set() or page()}), threading.Event()
    real, gave_up = socket.getaddrinfo, []

    def look_up(host, *rest, **options):
        if host == "alive.localhost":
            return real("127.0.0.1", *rest, **options)
        gave_up.append(not was_asked.wait(20))
        raise socket.gaierror(socket.EAI_AGAIN, "no answer")

    monkeypatch.setattr(socket, "getaddrinfo", look_up)
    monkeypatch.setattr("crawler.fetch.network._LONGEST_LOOKUP", 0.05)
    folder = crawl(*(f"http://dead-{n}.test/" for n in range(40)), f"http://alive.localhost:{site.port}/", retries=0)
    assert [each.complete for each in folder.status().sites] == [False] * 40 + [True] and not any(gave_up)
