"""PDFs, office files and text files as Markdown."""

import sys

import pytest
from documents import docx, line, locked_pdf, pdf

from crawler import CrawlerError, limits
from crawler.markdown.documents import convert
from crawler.markdown.kinds import MARKDOWN, OFFICE, PDF, PLAIN, kind_of
from crawler.markdown.reading import text_of
from crawler.read import Unreadable

URL = "http://example.com/files/a%20b.x"
LONG = "The tide comes in over the flats twice a day, and the birds"


def read(body, kind, content_type=""):
    return text_of(URL, body, content_type, kind, had_login=False)[0]


def chapter(number, title):
    return [
        line(f"Tide tables, {title} {number + 10}", 800),
        line(f"{number} {title}", 700, size=16),
        line(LONG, 670),
        line(f"leave {title}.", 658),
        line(f"- {number} -", 30, x=290),
    ]


BOOK = [chapter(number, title) for number, title in enumerate(["Spring", "Summer", "Autumn"], 1)]


def test_a_pdf_has_headings_paragraphs_and_pages_and_no_running_lines():
    text = read(pdf(BOOK), PDF)
    assert (text.title, text.at("page=2")) == ("a b.x", f"## 2 Summer\n\n{LONG} leave Summer.")
    assert [(part.url.removeprefix(URL), part.headings[1]) for part in text.parts()] == [
        ("#page=1", "1 Spring"),
        ("#page=2", "2 Summer"),
        ("#page=3", "3 Autumn"),
    ]
    assert text.at("page=4") is None


def test_bookmarks_say_what_is_a_heading():
    text = read(pdf(BOOK, [("Spring", 0), ("Not on the page", 1), ("3 Autumn", 2)]), PDF)
    assert [section.name for section in text.sections] == ["1 Spring", "3 Autumn"]
    assert list(text.parts())[1][:2] == (f"{URL}#page=2", ["a b.x", "1 Spring"])


def test_rows_that_differ_only_in_figures_are_no_running_lines():
    pages = [[line(f"Berth {page}{row} costs 12", 800 - 12 * row) for row in range(8)] for page in range(4)]
    assert read(pdf(pages), PDF).markdown.count("Berth") == 32


def test_code_items_and_markup_in_a_pdf():
    lines = [line("# Type <b>this</b>:", 700), line("if a:", 670, font="code"), line("b", 658, font="code", x=94)]
    text = read(pdf([[*lines, line("- one", 630), line("- two", 618)], []]), PDF)
    assert text.markdown == "\\# Type \\<b>this\\</b>:\n\n```\nif a:\n    b\n```\n\n- one\n- two"
    assert text.at("page=2") == ""


def test_a_lone_first_heading_is_the_title_and_several_are_sections():
    assert read(docx("# Fees", "Twelve."), OFFICE).titled() == "# Fees\n\nTwelve."
    text = read(docx("# Fees", "Twelve.", "# Fees", "More."), OFFICE)
    assert (text.title, text.at("fees-1")) == ("a b.x", "## Fees\n\nMore.")


def test_a_markdown_file_as_people_save_it():
    source = "\ufeff---\ntitle: 'Knots'\n---\n## The `bowline`\n\n[Next](../b.md) <script>x()</script>\x1b[2J\n"
    text = read(source.replace("\n", "\r\n").encode(), MARKDOWN)
    assert text.titled() == "# Knots\n\n## The `bowline`\n\n[Next](http://example.com/b.md) [2J"
    assert text.anchors() == ["the-bowline"]


def test_plain_text_keeps_its_lines_and_stays_text():
    text = read("# café\r\n*b*\r\n\r\n\x07c".encode("latin-1"), PLAIN, "text/plain; charset=latin-1")
    assert text.markdown == "\\# café  \n\\*b\\*\n\nc"


@pytest.mark.parametrize(
    ("body", "kind", "why"),
    [
        (pdf(BOOK)[:60], PDF, "damaged"),
        (locked_pdf(), PDF, "encrypted"),
        (pdf([[]]), PDF, "only pictures"),
        (docx("a")[:200], OFFICE, "damaged"),
        (b" \n", PLAIN, "no text"),
        (b"a" * (limits.TEXT_FILE_BYTES + 1), PLAIN, "larger than 16 MB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_read_says_why(body, kind, why):
    with pytest.raises(Unreadable, match=why):
        read(body, kind)


@pytest.mark.parametrize(("program", "why"), [("import os; os._exit(9)", "crashed"), ("while 1: pass", "more than")])
def test_a_reader_that_crashes_or_hangs_costs_only_its_document(monkeypatch, program, why):
    monkeypatch.setattr(convert, "READER", [sys.executable, "-c", program])
    if why == "more than":
        monkeypatch.setattr(limits, "DOCUMENT_SECONDS", 0.2)
    with pytest.raises(Unreadable, match=why):
        read(pdf(BOOK), PDF)


@pytest.mark.parametrize(
    ("media_type", "name", "kind"),
    [
        ("application/pdf", "get.php", PDF),
        ("application/octet-stream", "A.XLSX", OFFICE),
        ("text/plain", "a.md", MARKDOWN),
        ("text/plain", "v1.0/LICENSE", PLAIN),
        ("text/plain", "a.py", ""),
        ("text/html", "a.pdf", ""),
        ("application/vnd.ms-excel", "a.csv", ""),
    ],
)
def test_which_files_are_documents(media_type, name, kind):
    assert kind_of(media_type, name) == kind


def test_a_library_that_is_missing_is_not_held_against_the_document(monkeypatch):
    monkeypatch.setattr(convert, "READER", [sys.executable, "-c", "import no_such_library"])
    with pytest.raises(CrawlerError, match="no_such_library"):
        read(pdf(BOOK), PDF)
