import signal
from argparse import ArgumentParser, Namespace
from urllib.parse import urljoin

from crawler.api.observing import Observer
from crawler.api.serving import PORT, serving
from crawler.cli.as_of import add_as_of
from crawler.cli.terminal import harmless, say


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("folder", metavar="DIR", help="the crawl folder")
    parser.add_argument("--port", metavar="N", type=int, help=f"on 127.0.0.1 (default: {PORT}, or else any free one)")
    add_as_of(parser)


def run(arguments: Namespace) -> int:
    import asyncio

    asyncio.run(_serve(arguments))
    return 0


async def _serve(arguments: Namespace) -> None:
    import asyncio

    stopped, loop = asyncio.Event(), asyncio.get_running_loop()
    for number in signal.SIGINT, signal.SIGTERM:
        signal.signal(number, lambda *_: loop.call_soon_threadsafe(stopped.set))
    async with serving(arguments.folder, arguments.port, Observer(say), arguments.as_of) as address:
        print(harmless(address), flush=True)
        own_page = urljoin(address, "/~/")
        say(f"Serving the saved site. {own_page} lists and searches its pages. Ctrl-C stops it.")
        await stopped.wait()
