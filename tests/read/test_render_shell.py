import pytest

from crawler.read.html import Document
from crawler.read.shell import is_shell

SCRIPT = "<script src=/app.js></script>"
MENU = "<a href=/>Home</a><a href=/about>About</a>"
ARTICLE = "<p>" + "Words to be read. " * 30


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        (f"<div id=root></div>{SCRIPT}", True),
        (f"<my-shop></my-shop>{SCRIPT}", True),
        (f"{MENU}<main>Loading…</main>{ARTICLE}{SCRIPT}", True),
        (f"{MENU}<div class=list>Loading products</div>{SCRIPT}", True),
        (f"{MENU}<noscript>Please enable JavaScript</noscript>{SCRIPT}", True),
        (f"{MENU}<script>for (const each of data) document.write(each)</script>", True),
        ("<div id=root></div>", False),
        ("<div id=root></div><script type=application/ld+json>{}</script>", False),
        (f"<div id=root>{ARTICLE}</div>{SCRIPT}", False),
        (f"{MENU}<main><img src=/photo.jpg></main>{SCRIPT}", False),
        (f"{MENU}<h1>Contact</h1>{SCRIPT}", False),
        (f"{MENU}{ARTICLE}<noscript>Comments need JavaScript</noscript><script>fetch('/hit')</script>", False),
    ],
)
def test_which_pages_are_shells(markup, expected):
    assert is_shell(Document("http://example.com/", markup)) is expected
