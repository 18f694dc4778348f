// Runs in every page before the page's own scripts. It watches for work that the page has yet to do,
// keeps the page from leaving, and at the end writes it out. tab.py calls the functions of its last line.
(() => {
  const {setTimeout, setInterval, clearTimeout, requestAnimationFrame, requestIdleCallback} = window;
  const growth = window.__siteCrawlerGrowth;
  const now = performance.now.bind(performance);
  const BLANK_GRACE = 500; // ms for what cannot be watched, such as a worker or IndexedDB
  const LAST_FRAMES = 3; // an animation never stops asking for more
  const destinations = new Set();
  const timers = new Map(); // id: when it is due
  const intervals = new Set();
  let changed = false;
  let finished = false;

  if (window === top) {
    // The tab has shown other pages, and a page must not depend on which.
    try { localStorage.clear(); sessionStorage.clear(); } catch {}
  }
  for (const name of ["RTCPeerConnection", "webkitRTCPeerConnection", "WebTransport", "SharedWorker"]) {
    delete window[name];
  }
  window.print = window.alert = () => {};

  const note = (url) => {
    if (destinations.size < 2000 && URL.canParse(url, document.baseURI)) {
      destinations.add(new URL(url, document.baseURI).href);
    }
  };
  window.open = (url) => (url && note(url), null);
  window.navigation?.addEventListener("navigate", (event) => {
    const isForm = event.formData || event.sourceElement?.closest("form");
    // replaceState mostly tidies the address, or adds a token that would make every visit a new URL.
    const tidies = event.destination.sameDocument && event.navigationType === "replace"
      && new URL(event.destination.url).pathname === location.pathname;
    if (!isForm && !tidies && event.navigationType !== "reload") note(event.destination.url);
    if (!event.destination.sameDocument) event.preventDefault();
  });
  // A page's last words would be taken for the next page's requests.
  for (const name of ["beforeunload", "pagehide", "unload", "visibilitychange"]) {
    addEventListener(name, (event) => event.stopImmediatePropagation(), true);
  }

  const run = (callback, values) =>
    finished || (typeof callback === "function" ? callback.apply(window, values) : (0, eval)(callback));
  window.setTimeout = (callback, delay, ...values) => {
    const id = setTimeout(() => { changed = timers.delete(id) || changed; run(callback, values); }, delay);
    timers.set(id, now() + (+delay || 0));
    return id;
  };
  window.setInterval = (callback, delay, ...values) => {
    // An interval may never end, so only its first second is waited for.
    let ticks = Math.floor(1000 / Math.max(+delay || 0, 10));
    const id = setInterval(() => {
      changed = timers.delete(id) || changed;
      if (--ticks > 0) timers.set(id, now() + (+delay || 0));
      run(callback, values);
    }, delay);
    timers.set(id, now() + (+delay || 0));
    intervals.add(id);
    return id;
  };
  window.clearTimeout = window.clearInterval = (id) => { timers.delete(id); intervals.delete(id); clearTimeout(id); };
  let wantsFrame = false;
  window.requestAnimationFrame = (callback) => {
    wantsFrame = true;
    return requestAnimationFrame((time) => run(callback, [time]));
  };

  const observer = new MutationObserver(() => { changed = true; });
  const watch = (root) =>
    observer.observe(root, {subtree: true, childList: true, characterData: true, attributeFilter: ["href", "src"]});
  const shadowRoots = [];
  const attachShadow = Element.prototype.attachShadow;
  Element.prototype.attachShadow = function (options) {
    const root = attachShadow.call(this, options);
    shadowRoots.push(root);
    watch(root);
    return root;
  };

  const loaded = new Promise((resolve) => document.addEventListener("readystatechange", () => {
    if (document.readyState === "complete") { watch(document); resolve(); }
  }));
  const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
  const idle = () => new Promise((resolve) => requestIdleCallback(resolve, {timeout: 200}));
  const isBlank = () =>
    document.scripts.length > 0 && !shadowRoots.length && !document.links.length && !document.images.length
    && (document.body?.innerText ?? "").trim().length < 20;

  // Lets the page work for a moment, and says how it stands. `patience` is how many more ms it has for its timers.
  async function step(patience, blankPatience, selector) {
    await Promise.race([loaded, sleep(50)]);
    if (document.readyState !== "complete") return "loading";
    if (selector && !matches(selector)) return sleep(20).then(() => "unmatched");
    changed = false;
    const began = now();
    await idle();
    if (changed) return "busy";
    const due = [...timers.values()].reduce((a, b) => Math.min(a, b), Infinity) - now();
    if (!selector && (due < patience || (due < blankPatience && isBlank()))) {
      return sleep(Math.min(due, 100)).then(() => "waiting");
    }
    if (!selector && began < BLANK_GRACE && isBlank()) return sleep(20).then(() => "waiting");
    return growth.mayGrow() ? "quiet" : "final";
  }

  const matches = (selector) => [document, ...shadowRoots].some((root) => root.querySelector(selector));

  async function finish(selectors) {
    const [dropped, offer] = [growth.dropped(), growth.offer(selectors)].map((text) => text.toWellFormed());
    await growth.rewind();
    // Libraries put off changes, as of the title, until the next frame. On a busy machine that can be long in coming.
    for (let left = LAST_FRAMES; wantsFrame && left; left--) {
      wantsFrame = false;
      await growth.frame();
    }
    stop();
    const root = document.documentElement;
    // Style libraries add their rules to the sheet of an empty element.
    for (const style of document.querySelectorAll("style:empty")) {
      style.textContent = Array.from(style.sheet?.cssRules ?? [], (rule) => rule.cssText).join("\n");
    }
    // After pushState, relative links start from an address that the page was not served at.
    const served = performance.getEntriesByType("navigation")[0]?.name ?? location.href;
    if (!document.querySelector("base[href]") && new URL(".", served).href !== new URL(".", location.href).href) {
      document.head?.prepend(Object.assign(document.createElement("base"), {href: location.pathname}));
    }
    // The copy is in UTF-8, whatever the page was served in.
    for (const meta of document.querySelectorAll("meta[charset], meta[http-equiv=content-type i]")) {
      if (meta.hasAttribute("charset")) meta.setAttribute("charset", "utf-8");
      else meta.content = "text/html; charset=utf-8";
    }
    let html = root?.outerHTML ?? "";
    if (shadowRoots.length && root?.getHTML) {
      html = root.cloneNode().outerHTML.replace(/<\/html>$/, () => root.getHTML({shadowRoots}) + "</html>");
    }
    const doctype = document.doctype ? new XMLSerializer().serializeToString(document.doctype) : "";
    let cookie = "";
    try { cookie = document.cookie; } catch {}
    html = (doctype + html).toWellFormed();
    return {html, destinations: [...destinations], dropped, offer, hasCookies: cookie !== ""};
  }

  // After `finish`, so that the copy does not show the box opened. Says whether there is one.
  function focusSearch() {
    const named = ["type", "id", "name", "class", "aria-label", "placeholder"].map((name) => `input[${name}*=search i]`);
    const boxes = [document, ...shadowRoots].flatMap((root) =>
      [...root.querySelectorAll(`${named}, :is(search, [role=search]) input`)]);
    const box = boxes.find((each) => ["search", "text"].includes(each.type) && each.checkVisibility());
    finished = !box;
    box?.blur();
    box?.focus();
    return Boolean(box);
  }

  const stop = () => { finished = true; intervals.forEach((id) => clearTimeout(id)); };

  const calls = {step, more: growth.more, finish, focusSearch, stop};
  Object.defineProperty(window, "__siteCrawler", {value: Object.freeze(calls)});
})();
