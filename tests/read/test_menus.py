"""Drop-down menus of pages, in a crawl and in its mirror."""

from sites import page

from crawler import cli


def test_a_menus_pages_are_saved_and_its_actions_are_not(serve, crawl, out, tmp_path):
    options = '<option value="/2031/01/">January<option value="/posts?id=7&x=1">Delete'
    site = serve({"/": page(f'<select onchange="location = this.value">{options}</select>')}, fallback=page("Month"))
    crawl(site.url)
    assert site.paths == ["/", "/2031/01/"]
    assert cli.run(["export", str(out), "--format", "mirror", "-o", str(tmp_path / "mirror")]) == 0
    assert 'value="2031/01/index.html"' in next((tmp_path / "mirror").glob("127*/index.html")).read_text()
