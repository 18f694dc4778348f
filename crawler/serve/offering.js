// Offers the server's search where the site's own cannot work: a request failed while the reader was typing in a box, or
// the page was sent with no regard to the words in its query.

const SEARCH_TAKES = 1500; // ms
let offer = null;
const failingBoxes = new WeakSet();

function offerSearch(words) {
  offer?.remove();
  if (!words.trim()) return;
  offer = Object.assign(document.createElement("a"), {
    href: `${location.origin}/~/?q=${encodeURIComponent(words)}`,
    textContent: `This site's search may not work in the copy. Search the saved pages for “${words}”`,
    popover: "manual", // above a modal search dialog
  });
  offer.style.cssText = `all: initial; position: fixed; inset: auto 1em 1em auto; z-index: 2147483647; max-width: 26em;
    padding: .7em 1em; border-radius: .4em; background: #1c2733; color: #fff; cursor: pointer;
    font: 15px/1.4 system-ui, sans-serif; text-decoration: underline`;
  // Before the dialog can close, or a router can take the click.
  offer.addEventListener("pointerdown", () => location.assign(offer.href));
  (document.querySelector("dialog[open]") ?? document.body).append(offer);
  offer.showPopover?.();
}

function isSearchBox(box) {
  if (!(box instanceof HTMLInputElement) || !["search", "text"].includes(box.type)) return false;
  return box.type === "search" || !box.form || box.form.querySelectorAll("input:not([type=hidden], [type=submit]), textarea").length === 1;
}

let focused = null;
addEventListener("focusin", (event) => {
  const [box] = event.composedPath();
  if (isSearchBox(box)) focused = { box, at: performance.now() };
}, true);
addEventListener("input", (event) => {
  const [box] = event.composedPath();
  if (failingBoxes.has(box)) offerSearch(box.value);
}, true);
onFailure(({ at }) => {
  if (!focused || at < focused.at || !focused.box.matches(":focus")) return;
  failingBoxes.add(focused.box);
  offerSearch(focused.box.value);
});

function offerForQuery() {
  for (const [name, words] of new URLSearchParams(location.search)) {
    // The page's own scripts may have read the query, and then they show its words.
    const isShown = document.body.innerText.toLowerCase().includes(words.toLowerCase());
    if (!isShown && [...document.getElementsByName(name)].some(isSearchBox)) offerSearch(words);
  }
}

if ("ignoresQuery" in ourScript.dataset) addEventListener("load", () => setTimeout(offerForQuery, SEARCH_TAKES));
