// Runs in every page before the page's own scripts. It scrolls and clicks to bring out all that it has, for page.js.
// A page that listens for no scrolling cannot grow by it, and so is spared the frames that scrolling takes.
(() => {
  const {setTimeout, requestAnimationFrame} = window;
  const MOST_STOPS = 30; // of one round, on the way down
  const MOST_CLICKS = 50; // of one round
  const MOST_LINKS = 20000;
  // "Show more" alone mostly unfolds text that is there already.
  const OFFERS_MORE = new RegExp(
    "^(load (\\d+ )?(more|older)( \\w+)?|(show|view|see) (\\d+ )?(more|older) "
    + "(posts|articles|results|items|products|stories|entries|news|comments)"
    + "|(mehr|weitere)( \\S+)? laden|charger plus|cargar más|carregar mais|carica altr[io]|meer laden"
    + "|загрузить ещ[её]|加载更多|さらに読み込む)$", "i");

  let hearsScrolling = false;
  const addEventListener = EventTarget.prototype.addEventListener;
  EventTarget.prototype.addEventListener = function (type, ...rest) {
    hearsScrolling ||= type === "scroll" || type === "scrollend";
    return addEventListener.call(this ?? window, type, ...rest);
  };

  const awaited = new Set(); // the elements that the page is waiting to come into view
  const known = new WeakSet();
  const observe = IntersectionObserver.prototype.observe;
  const sightings = new IntersectionObserver((entries) => {
    for (const {target, intersectionRatio} of entries) {
      if (intersectionRatio > 0.99) { awaited.delete(target); sightings.unobserve(target); }
    }
  }, {threshold: 1});
  let observes = false;
  IntersectionObserver.prototype.observe = function (target) {
    observe.call(this, target);
    observes = true;
    if (known.has(target)) return;
    known.add(target);
    awaited.add(target);
    observe.call(sightings, target);
  };

  // Observers hear of a frame just after it. A tab that draws no frames must not hang.
  const frame = () => new Promise((resolve) => {
    requestAnimationFrame(() => setTimeout(resolve));
    setTimeout(resolve, 1000);
  });
  const isUsable = (element) => element.checkVisibility() && !element.disabled;
  let hasScrolled = false;
  const scrollers = () => [document.scrollingElement, ...document.querySelectorAll("body, body *")].filter(
    (element, place) => element && element.scrollHeight > element.clientHeight + 1
      && (place === 0 || /auto|scroll/.test(getComputedStyle(element).overflowY)));

  // A long list may drop its first entries as it gets more, and a button may replace them.
  const links = new Map(); // href: markup
  const texts = new Set();
  function takeStock() {
    const before = links.size + texts.size;
    for (const link of document.links) {
      if (links.size < MOST_LINKS && !links.has(link.href)) links.set(link.href, link.outerHTML);
    }
    // Amounts of text and not its words, or a clock would be news for ever.
    texts.add(`${document.getElementsByTagName("*").length} ${(document.body?.textContent.length ?? 0) >> 5}`);
    return links.size + texts.size > before;
  }

  let stops = 0;
  async function scroll() {
    if (awaited.size) await frame();
    stops = 0;
    for (const target of awaited) {
      awaited.delete(target);
      if (!target.checkVisibility()) continue;
      target.scrollIntoView({block: "start", behavior: "instant"});
      await frame();
      if (++stops === MOST_STOPS) break;
    }
    const all = scrollers();
    // Up first: the end of a list must leave the view in order to come into it again.
    for (const top of all.length ? [0, 1e9] : []) {
      if (top === 0 && !hasScrolled) continue;
      all.forEach((element) => element.scrollTo({top, behavior: "instant"}));
      await frame();
    }
    hasScrolled ||= all.length > 0;
    return observes || all.length > 0;
  }

  function click(selectors) {
    const buttons = selectors.flatMap((selector) => [...document.querySelectorAll(selector)].filter(isUsable));
    // What is open already would be closed by a second click.
    const closed = [...new Set(buttons)].filter((button) => button.ariaExpanded !== "true").slice(0, MOST_CLICKS);
    closed.forEach((button) => button.dispatchEvent(new MouseEvent("click", {bubbles: true, cancelable: true})));
    return closed.length > 0;
  }

  const mayGrow = () => Boolean(observes || hearsScrolling || window.onscroll || document.onscroll);

  // One round, if the last brought something new or did not get to the end. Says whether it did anything that the page may answer.
  async function more(selectors) {
    if (!takeStock() && stops < MOST_STOPS) return false;
    const didScroll = mayGrow() && await scroll();
    return click(selectors) || didScroll;
  }

  // The selector of a button that offers more, and that the user did not name.
  function offer(selectors) {
    const button = [...document.querySelectorAll("button, [role=button], a:not([href]), a[href='#']")].find(
      (each) => OFFERS_MORE.test(each.textContent.replace(/[\s.…+›»→↓]+/g, " ").trim()) && isUsable(each)
        && !selectors.some((selector) => each.matches(selector)));
    if (!button) return "";
    const names = button.id ? [`#${CSS.escape(button.id)}`] : [...button.classList].map((name) => `.${CSS.escape(name)}`);
    return button.localName + names.slice(0, 4).join("");
  }

  // The links that the page no longer shows, as markup.
  function dropped() {
    const present = new Set(links.size ? Array.from(document.links, (link) => link.href) : []);
    return [...links].filter(([href]) => !present.has(href)).map(([, markup]) => markup).join("");
  }

  // So that the copy has its header and its menus as a reader first sees them.
  async function rewind() {
    if (!hasScrolled) return;
    scrollers().forEach((element) => element.scrollTo({top: 0, behavior: "instant"}));
    await frame();
  }

  Object.defineProperty(window, "__siteCrawlerGrowth", {value: Object.freeze({mayGrow, more, offer, dropped, rewind, frame})});
})();
