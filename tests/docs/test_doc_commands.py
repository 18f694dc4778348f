"""Every `crawler` command in a shell block of the manual is run. Those with --ray are run by ray_scenarios.py."""

import shutil
from importlib.util import find_spec

import pytest
from manual import PAGES, Reader, commands_of


@pytest.mark.parametrize("page", list(filter(commands_of, PAGES)), ids=lambda page: page.name)
def test_the_commands_of_a_page_do_what_it_says(page, serve, tmp_path):
    typed = "\n".join(command.text for command in commands_of(page))
    if "--render" in typed and not (shutil.which("chromium") and find_spec("playwright")):
        pytest.skip("needs the browser extra, and chromium on PATH")
    if "myproject" in typed:
        pytest.importorskip("scrapy")
    Reader(tmp_path, serve).follow(page)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_no_command_in_a_block_is_passed_over(page):
    blocks = page.read_text().split("```")[1::2]
    lines = [line.strip().removeprefix("$ ") for block in blocks for line in block.splitlines()]
    typed = "\n".join(command.text for command in commands_of(page))
    assert [line for line in lines if line.startswith("crawler ") and line not in typed] == []


@pytest.mark.parametrize(
    "block",
    [
        "sh\ncrawler crawl --no-such-flag | cat",
        "sh\ncrawler check public  # exits with 3",
        "console\n$ crawler check public\nChecked 9 pages: no broken links.",
    ],
)
def test_a_page_that_is_wrong_fails(block, serve, tmp_path):
    (page := tmp_path / "page.md").write_text(f"```{block}\n```\n")
    with pytest.raises(AssertionError, match=r"\$ crawler"):
        Reader(tmp_path, serve).follow(page)
