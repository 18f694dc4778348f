from crawler.read.html import Document
from crawler.read.main_text import main_blocks


def blocks(markup):
    return main_blocks(Document("http://example.com/a", markup))


def test_each_block_is_one_tidy_run():
    markup = """<h1>Tides<a href="#t">¶</a></h1><p>High  <b>wa</b>ter<br>today</p><ul><li>one<ul><li>two</ul></ul>
        <table><tr><td>a<td>b</table><pre><div>if x:</div><div>  y</div></pre><script>nonce()</script>"""
    assert blocks(markup) == ["Tides", "High water today", "one", "two", "a", "b", "if x:\n  y"]


def test_furniture_is_no_part_of_it():
    markup = '<div class="sidebar">12:03</div><p>The text<input value="nonce"><button>Copy</button></p><footer>3 ms'
    assert blocks(markup) == ["The text"]


def test_the_page_is_left_as_it_was():
    page = Document("http://example.com/", '<!DOCTYPE html SYSTEM "about:legacy-compat"><nav>menu</nav><p>text')
    before = page.tree.html
    assert main_blocks(page) == ["text"] and page.tree.html == before


def test_any_depth_is_read():
    assert len(blocks("".join(f"<div>line{number}" for number in range(3000)))) == 3000


def test_a_frameset_has_no_text():
    assert blocks("<frameset><frame src=a></frameset>") == []
