from browsing import needs_chromium, open_tab
from sites import file, links, page

from crawler.export import mirror
from crawler.export.source import Source

TEXT = "<h1>Installing</h1><p>" + "Words to be read. " * 30 + "</p>"
TABS = """<style>.panel:not(.open) { display: none }</style>
    <div><div role=tablist><button role=tab>Linux</button><button role=tab>Windows</button></div>
    <div class="panel open">apt install</div><div class=panel hidden>winget install</div></div>"""
SCRIPTS = {
    "/router.js": """const hydrate = () => { if (location.pathname != "/app") document.body.innerHTML = "404" };
        const go = (to) => history.pushState(0, "", to); hydrate()""",
    "/module.js": "export {}",
    "/tabs.js": """document.querySelectorAll("[role=tab]")[1].onclick = () =>
        Object.assign(document.querySelectorAll(".panel")[1], {hidden: false, className: "open"})""",
}


@needs_chromium
def test_scripts_stay_only_where_they_work_from_disk(serve, crawl, tmp_path):
    pages = {
        "/app": page(f"{TEXT}{TABS}<script src=/router.js></script>"),
        "/modules": page(f"{TEXT}{TABS}<script type=module src=/module.js></script>"),
        "/importing": page(f"{TEXT}{TABS}<script>import('/module.js')</script>"),
        "/classic": page(f"{TEXT}{TABS}<script src=/tabs.js></script>"),
    }
    site = serve(pages | {"/": links(*pages)} | {path: file(code, "text/javascript") for path, code in SCRIPTS.items()})
    mirror.export(Source(crawl(site.url)), str(tmp_path / "mirror"))
    with open_tab() as tab:

        def text_of(name):
            tab.goto(next(tmp_path.glob(f"mirror/*/{name}.html")).as_uri())
            return " ".join(tab.inner_text("body").split())

        for name in ("app", "modules", "importing"):
            assert text_of(name).endswith("read. Linux apt install Windows winget install")
        assert "winget" not in text_of("classic")
        tab.click("text=Windows")
        assert "winget" in tab.inner_text("body")


@needs_chromium
def test_what_only_a_script_would_unfold_can_be_read(serve, crawl, tmp_path):
    markup = f"""<main><nav><button aria-expanded=false aria-controls=menu></button><p id=menu hidden>Menu</p></nav>
        {TEXT}<button aria-expanded=false aria-controls=answer>Why?</button><div id=answer hidden>Because.</div>
        <details><summary>More</summary><div style="display: none; height: 0px">Folded.</div></details></main>
        <script type=module></script>"""
    mirror.export(Source(crawl(serve({"/": page(markup)}).url)), str(tmp_path / "mirror"))
    with open_tab() as tab:
        tab.goto(next(tmp_path.glob("mirror/*/index.html")).as_uri())
        assert "Menu" not in tab.inner_text("body")
        assert tab.inner_text("body").split()[-3:] == ["Why?", "Because.", "More"]
        tab.click("summary")
        assert tab.inner_text("body").split()[-1] == "Folded."
