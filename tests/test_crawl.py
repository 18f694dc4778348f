from sites import file, links, page


def test_saves_pages_and_assets_as_served(serve, crawl, out):
    site = serve({"/": links("/a"), "/a": page('<img src="i.png">'), "/i.png": file(b"\x89PNG", "image/png")})
    assert crawl(site.url).status().state == "complete"
    host = out / "pages" / f"127.0.0.1_{site.port}"
    assert {path.name: path.read_bytes() for path in host.iterdir()} == {
        "index.html": site.routes["/"].body,
        "a.html": site.routes["/a"].body,
        "i.png": b"\x89PNG",
    }
