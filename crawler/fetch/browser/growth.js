// Scrolls and clicks to bring out all that a page has.
// A page that listens for no scrolling cannot grow by it, and so is spared the frames that scrolling takes.
const growth = (() => {
  const {setTimeout, requestAnimationFrame} = window;
  const MOST_STOPS = 30; // of one round, on the way down
  const MOST_CLICKS = 50; // of one round
  const MOST_LINKS = 20000;

  let hearsScrolling = false;
  const addEventListener = EventTarget.prototype.addEventListener;
  EventTarget.prototype.addEventListener = function (type, ...rest) {
    hearsScrolling ||= type === "scroll" || type === "scrollend";
    if (type === "click" && this instanceof Element) record.clickable.add(this);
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
  let pressed = []; // in the last round
  function takeStock() {
    const before = links.size + texts.size;
    for (const link of document.links) {
      if (links.size < MOST_LINKS && !links.has(link.href)) links.set(link.href, link.outerHTML);
    }
    // Amounts of text and not its words, or a clock would be news for ever.
    texts.add(`${document.getElementsByTagName("*").length} ${(document.body?.textContent.length ?? 0) >> 5}`);
    return unlessItFails(() => lists.takeStock(pressed)) || links.size + texts.size > before;
  }

  let stops = 0;

  // For a list that has only the rows in view: from the top, less than a screen at a time.
  let isWalking = false;
  async function walk() {
    const all = scrollers();
    const positions = () => all.map((element) => element.scrollTop).join();
    for (stops = 0; stops < MOST_STOPS; stops++) {
      const before = positions();
      for (const element of all) {
        const height = Math.min(element.clientHeight, innerHeight);
        element.scrollTo({top: isWalking ? element.scrollTop + 0.8 * height : 0, behavior: "instant"});
      }
      if (isWalking && positions() === before) break;
      isWalking = true;
      await frame();
      if (lists.takeStock([])) continue;
      await frame();
      // Its rows may be on their way, and the page is waited for between rounds.
      if (!lists.takeStock([])) stops = MOST_STOPS - 1;
    }
    return stops > 0;
  }

  async function scroll() {
    if (lists.skipsRows()) return walk();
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

  const isPageNumber = (button) => /^\s*\d+\s*$/.test(button.textContent);
  const pagesSeen = new Set();
  let hasPagesLeft = false;

  // A pager shows one page at a time. So its numbers are pressed in turn, and then what follows the last of them.
  function inTurn(buttons) {
    const numbers = buttons.filter(isPageNumber);
    const pager = numbers[0]?.parentElement.parentElement;
    if (numbers.length < 2 || !pager?.contains(numbers[1])) return buttons;
    const next = numbers.find((button) => !pagesSeen.has(+button.textContent));
    hasPagesLeft = Boolean(next);
    if (next) pagesSeen.add(+next.textContent);
    return [next ?? buttons[buttons.indexOf(numbers.at(-1)) + 1]].filter(Boolean);
  }

  function click(selectors) {
    hasPagesLeft = false;
    const buttons = selectors.flatMap((selector) => inTurn([...document.querySelectorAll(selector)].filter(isUsable)));
    // What is open already would be closed by a second click.
    pressed = [...new Set(buttons)].filter((button) => button.ariaExpanded !== "true").slice(0, MOST_CLICKS);
    pressed.forEach((button) => button.dispatchEvent(new MouseEvent("click", {bubbles: true, cancelable: true})));
    return pressed.length > 0;
  }

  const mayGrow = () => Boolean(observes || hearsScrolling || window.onscroll || document.onscroll);

  // One round, if the last brought something new or did not get to the end. Says whether it did anything that the page may answer.
  async function more(selectors) {
    const isOnItsWay = stops === MOST_STOPS || hasPagesLeft;
    if (!takeStock() && !isOnItsWay && lists.skipsRows() === isWalking) return false;
    const didScroll = mayGrow() && await scroll();
    return click(selectors) || didScroll;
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

  return {mayGrow, more, dropped, rewind, frame, isPageNumber};
})();
