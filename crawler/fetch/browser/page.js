// Watches for work that the page has yet to do, keeps the page from leaving, and at the end writes it out.
// tab.py calls the functions of its last line.
(() => {
  const {setTimeout, setInterval, clearTimeout, requestAnimationFrame, requestIdleCallback} = window;
  const now = performance.now.bind(performance);
  const BLANK_GRACE = 500; // ms for what cannot be watched, such as IndexedDB
  const WORKER_GRACE = 2500; // ms from a worker's start, since it needs a thread of its own
  const LAST_FRAMES = 3; // an animation never stops asking for more
  const PRESS_PATIENCE = 600; // ms, for the timers that one press sets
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
  let graceEnds = BLANK_GRACE;
  window.Worker = new Proxy(Worker, {
    construct: (...parts) => (graceEnds = now() + WORKER_GRACE, Reflect.construct(...parts)),
  });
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
    record.shadowRoots.set(this, root);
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
    if (!selector && began < graceEnds && isBlank()) return sleep(20).then(() => "waiting");
    return growth.mayGrow() ? "quiet" : "final";
  }

  const matches = (selector) => [document, ...shadowRoots].some((root) => root.querySelector(selector));

  // Libraries put off changes, as of the title, until the next frame. On a busy machine that can be long in coming.
  async function lastFrames() {
    for (let left = LAST_FRAMES; wantsFrame && left; left--) {
      wantsFrame = false;
      await growth.frame();
    }
  }

  function more(selectors) {
    unlessItFails(() => offers.noteNamed(selectors));
    return growth.more(selectors);
  }

  let twins, sets, buttons;
  async function finish(selectors) {
    const dropped = growth.dropped().toWellFormed();
    await growth.rewind();
    await lastFrames();
    stop();
    twins = record.take();
    sets = unlessItFails(tabSets.find, []);
    buttons = unlessItFails(() => offers.find(selectors), {plain: [], untried: []});
    let cookie = "";
    try { cookie = document.cookie; } catch {}
    return {
      html: record.markupOf(twins), destinations: [...destinations], dropped, offers: buttons.plain,
      isCutShort: lists.isFull(), hasControls: sets.length + buttons.untried.length > 0, hasCookies: cookie !== "",
    };
  }

  // Does something, and waits for the frames, the short timers and the transitions with which the page answers.
  async function answered(act) {
    const [earlier, end] = [new Set(timers.keys()), now() + PRESS_PATIENCE];
    wantsFrame = false;
    act();
    do await sleep(0).then(lastFrames);
    while (now() < end + PRESS_PATIENCE && [...timers].some(([id, due]) => !earlier.has(id) && due < end));
    for (const animation of document.getAnimations()) try { animation.finish(); } catch {} // some have no end
  }

  // After `finish`, and only once the tab is cut off from the network. `html` is empty if it is as before.
  async function tryControls() {
    finished = false;
    // The buttons first: those of a pager may be pressed as tabs too, and would have nothing left to add.
    const found = await offers.tryOut(buttons, answered, destinations);
    const hasTabs = await tabSets.tryOut(sets, twins, answered);
    stop();
    return {offers: found, html: hasTabs ? record.markupOf(twins) : ""};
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

  const calls = {step, more, finish, tryControls, focusSearch, stop};
  Object.defineProperty(window, "__siteCrawler", {value: Object.freeze(calls)});
})();
