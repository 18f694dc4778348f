from sites import file, page

from crawler.model import State

INDEX = file("{}", "application/json")


def test_a_search_index_is_found_without_a_browser(serve, crawl):
    bundle = 'load(new URL("search/index.json", base)); load(`${root}type-search-index.js`); load("old-search.js")'
    markup = """<h1>Docs</h1><a href=#top>Top</a><script src=/docs/assets/js/bundle.js></script>
        <script type=application/json>{"worker": "../workers/search.1a2b.min.js"}</script>"""
    wanted = {
        "/docs/search/index.json": INDEX,
        "/docs/assets/js/type-search-index.js": file("types = []", "text/javascript"),
        "/docs/workers/search.1a2b.min.js": file("onmessage = null", "text/javascript"),
    }
    routes = {"/docs/guide/": page(markup), "/docs/assets/js/bundle.js": file(bundle, "text/javascript")}
    site = serve(wanted | routes | {"/docs/old-search.js": page("Any address gives this page.")})
    folder = crawl(site.url + "docs/guide/")
    # A guess that came to nothing is not shown.
    assert {each.url.removeprefix(site.origin): each.state for each in folder.records()} == dict.fromkeys(
        wanted | routes, State.SAVED
    )


def test_none_is_looked_for_with_assets_off(serve, crawl):
    site = serve({"/": page('<script>load("search.json")</script>'), "/search.json": INDEX})
    crawl(site.url, assets=False)
    assert site.paths == ["/"]
