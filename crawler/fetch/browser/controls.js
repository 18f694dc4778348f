// Finds out what a page's tabs and its buttons under lists do, by pressing them once the page has been copied.
// By then the tab is cut off from the network, and the page is thrown away afterwards, so no press reaches the site.
const controls = (() => {
  const BUTTONS = "button, input[type=button], [role=button], a:not([href]), a[href='#'], a[href^='javascript:']";
  const TABS = `${BUTTONS}, [role=tab], label, a[href^='#'], li`;
  const FURNITURE = "header, footer, aside, dialog, [role=dialog], [role=menu], [role=toolbar]";
  const MOST_TABS = 120; // that are pressed on one page
  const MOST_BUTTONS = 8;
  const LONGEST_LABEL = 60; // characters
  const REACH = 4; // how many wrappers may stand between a control and what it controls
  // Some buttons say what they do. They need not stand under a list, and may ask for their rows by POST.
  const SAYS_MORE = /\b(more|older|next)\b|mehr|weiter|plus|más|mais|altr[io]|meer|ещ[её]|更多|さらに/i;
  const LOADS_MORE = new RegExp(
    "^(load (\\d+ )?(more|older)( \\w+)?|(show|view|see) (\\d+ )?(more|older) "
    + "(posts|articles|results|items|products|stories|entries|news|comments)"
    + "|(mehr|weitere)( \\S+)? laden|charger plus|cargar más|carregar mais|carica altr[io]|meer laden"
    + "|загрузить ещ[её]|加载更多|さらに読み込む)$", "i");
  const {textOf} = record;

  // A press is judged by what it asks for, so the page's requests are noted here as well.
  const requests = [];
  let isTrying = false;
  const noteRequest = (method, url) => URL.canParse(url, document.baseURI)
    && requests.push({method: String(method).toUpperCase(), url: new URL(url, document.baseURI).href});
  const {fetch} = window;
  window.fetch = function (what, options) {
    noteRequest(options?.method ?? what?.method ?? "GET", what?.url ?? what);
    return isTrying ? new Promise(() => {}) : fetch.apply(window, arguments);
  };
  const {open} = XMLHttpRequest.prototype;
  XMLHttpRequest.prototype.open = function (method, url) {
    noteRequest(method, url);
    return open.apply(this, arguments);
  };

  const isShown = (element) => element.checkVisibility({visibilityProperty: true})
    ? element.getBoundingClientRect().height > 1
    : getComputedStyle(element).display === "contents" && [...element.children].some(isShown);
  const isUsable = (element) => isShown(element) && !element.disabled && element.ariaDisabled !== "true"
    && !(element.form && element.type === "submit");

  // As a pointer does it: some tabs open when it goes down. Gives the requests that the press made.
  async function press(element, rest) {
    const before = requests.length;
    await rest(() => {
      for (const type of ["pointerdown", "mousedown", "pointerup", "mouseup", "click"]) {
        const Kind = type.startsWith("pointer") ? PointerEvent : MouseEvent;
        element.dispatchEvent(new Kind(type, {bubbles: true, cancelable: true, composed: true, pointerType: "mouse"}));
      }
    });
    return requests.slice(before);
  }

  // Tabs

  function mayBeTab(element) {
    if (element.role === "tab") return !element.matches("a[href]:not([href^='#'], [href^='javascript:'])");
    if (element.closest("[role=tab]") || element.matches("[aria-expanded], [aria-haspopup]")) return false;
    if (element.localName === "label") return element.control?.type === "radio";
    if (element.localName === "li") return record.clickable.has(element) || Boolean(element.onclick);
    // An anchor to something that is shown already leads there, and opens nothing.
    const target = element.hash && document.getElementById(element.hash.slice(1));
    return !element.hash || (Boolean(target) && !target.matches("h1, h2, h3, h4, h5, h6, a, span"));
  }

  // The elements that may be tabs, by the row that they stand in.
  function rowsOfTabs() {
    const rows = new Map();
    for (const tab of document.querySelectorAll(TABS)) {
      if (!mayBeTab(tab) || tab.closest(FURNITURE) || tab.parentElement.closest("label")) continue;
      const label = textOf(tab) || tab.ariaLabel;
      if (!label || label.length > LONGEST_LABEL || !isUsable(tab)) continue;
      const parent = tab.parentElement;
      const row = tab.closest("[role=tablist]") ?? (parent.childElementCount === 1 ? parent.parentElement : parent);
      if (row) rows.set(row, [...(rows.get(row) ?? []), tab]);
    }
    return [...rows].filter(([row, tabs]) => tabs.length > 1 && (tabs[0].role === "tab" || hasHiddenText(scopeOf(row, tabs))));
  }

  // The smallest element around a row of tabs that has other text.
  function scopeOf(row, tabs) {
    const labels = tabs.reduce((sum, tab) => sum + textOf(tab).length + 1, 0);
    let scope = row;
    for (let left = REACH; left && scope.parentElement && textOf(scope).length <= labels; left--) scope = scope.parentElement;
    return scope.parentElement && scope !== row && !hasHiddenText(scope) && !scope.querySelector("[role=tabpanel]")
      ? scope.parentElement : scope;
  }

  const hasHiddenText = (element, depth = REACH) => [...element.children].some((child) =>
    !child.matches("script, style, noscript, pre") && child.textContent.trim()
      && (!isShown(child) || (depth > 1 && hasHiddenText(child, depth - 1))));

  // The blocks that are shown near some tabs, in the page's order and each with its text.
  function view(scope, tabs, found = new Map(), depth = 2 * REACH) {
    for (const child of scope.children) {
      if (tabs.includes(child) || !isShown(child) || getComputedStyle(child).display === "inline" && !child.localName.includes("-")) continue;
      if (!tabs.some((tab) => child.contains(tab))) found.set(child, child.textContent);
      if (depth > 1 && child.localName !== "pre") view(child, tabs, found, depth - 1);
    }
    return found;
  }

  // The outermost block that a press has brought into view, or else the one whose text it has changed.
  function panelBetween(before, after) {
    const blocks = [...after.keys()].filter((block) => after.get(block).trim() || block.querySelector("img"));
    const appeared = blocks.filter((block) => !before.has(block) && !(after.has(block.parentElement) && !before.has(block.parentElement)));
    const changed = blocks.filter((block) => before.has(block) && before.get(block) !== after.get(block));
    const named = [...appeared, ...changed].find((block) => block.role === "tabpanel");
    if (named || !changed.length) return named ?? appeared.reduce((a, b) => after.get(b).length > after.get(a).length ? b : a, appeared[0]);
    return appeared.length === 1 && after.get(appeared[0]) === after.get(changed[0]) ? appeared[0] : changed[0];
  }

  // For each tab, its panel and a copy of that as the tab shows it.
  async function panelsOf(row, tabs, rest) {
    const [scope, opened, queue] = [scopeOf(row, tabs), new Map(), [...tabs]];
    let before = view(scope, tabs);
    let idle = null; // the one that changed nothing, as it was open already
    for (const tab of queue) {
      const asked = await press(tab, rest);
      const after = view(scope, tabs);
      const panel = panelBetween(before, after);
      before = after;
      if (panel) {
        // It would only say that it is loading.
        const isWaiting = asked.length > 0 && textOf(panel).length < LONGEST_LABEL;
        opened.set(tab, {panel, copy: isWaiting ? null : record.copyOf(panel), shown: after});
      } else if (!idle) queue.push(idle = tab);
      else if (!opened.size) break;
    }
    return opened;
  }

  let pairs = 0;
  function pair(tab, panel) {
    tab.setAttribute("data-crawler-tab", ++pairs);
    panel.setAttribute("data-crawler-panel", pairs);
    if (panel.hasAttribute("data-crawler-shown") || panel.hidden) panel.setAttribute("data-crawler-shown", "folded");
  }

  // A panel that only a click makes is added to the copy, beside the one that was open.
  function addPanels(tabs, opened, twins, atFirst) {
    const isInCopy = ({panel}) => twins.has(panel) && twins.get(panel).textContent.trim() !== "";
    const own = (tab) => {
      const {panel, copy} = opened.get(tab);
      if ([...opened.values()].filter((each) => each.panel === panel).length === 1 && isInCopy({panel})) return twins.get(panel);
      return atFirst.find((twin) => twin.localName === panel.localName && twin.textContent === copy?.textContent);
    };
    const present = new Map(tabs.map((tab) => [tab, own(tab)]));
    if (tabs[0].role !== "tab") {
      // Buttons that sort or filter change what is shown too, but no block belongs to one of them alone.
      const isShared = (tab) => tabs.some((other) => other !== tab && opened.get(other).shown.has(opened.get(tab).panel));
      if (tabs.some((tab) => !isInCopy(opened.get(tab)) || isShared(tab))) return;
    }
    const first = [...present.values()].find(Boolean);
    const used = new Set();
    let last = null;
    for (const tab of first ? tabs : []) {
      let panel = present.get(tab);
      if (!panel || used.has(panel)) {
        if (!(panel = opened.get(tab).copy)) continue;
        panel.hidden = true;
        const empty = twins.get(opened.get(tab).panel);
        if (empty && !empty.textContent.trim()) empty.remove();
        else if (panel.id === first.id) panel.removeAttribute("id");
        if (last) last.after(panel); else first.before(panel);
      }
      used.add(last = panel);
      pair(twins.get(tab), panel);
    }
  }

  // Where the page names a panel for each tab, and has them all, there is nothing to find out.
  function namesItsPanels(tabs) {
    const ids = tabs.map((tab) => tab.getAttribute("aria-controls") ?? (tab.role === "tab" ? tab.hash?.slice(1) : ""));
    const panels = ids.map((id) => id && document.getElementById(id));
    return new Set(panels).size === tabs.length && panels.every((panel) => panel && textOf(panel));
  }

  // Buttons under lists

  // The buttons that follow a list, and are all that stands there but for a few words.
  function buttonsUnder(last) {
    const following = last.querySelector("a[href]") || last.matches("a[href]") ? [] : [last];
    for (let node = last, left = REACH; node && left && following.length < 3; node = node.parentElement, left--) {
      for (let next = node.nextElementSibling; next && following.length < 3; next = next.nextElementSibling) {
        if (isShown(next) && (textOf(next) || next.matches(`${BUTTONS}, :has(button)`))) following.push(next);
      }
    }
    for (const block of following) {
      if (textOf(block).length > 2 * LONGEST_LABEL) { if (block === last) continue; break; }
      const buttons = [block, ...block.querySelectorAll(BUTTONS)].filter((each) => each.matches(BUTTONS) && !each.closest(FURNITURE));
      const isRowsOwn = block === last && last.previousElementSibling?.querySelector(BUTTONS);
      if (buttons.length && !isRowsOwn) return buttons;
    }
    return [];
  }

  const named = new WeakSet(); // the lists whose button the user has named, although it may be gone by now

  function listsWithButtons() {
    return lists.all(3).flatMap((list) => {
      const rows = lists.rowsIn(list, 3);
      const linked = rows.filter((row) => row.matches("a[href], tr, :has(a[href])"));
      if (2 * linked.length <= rows.length || list.closest("header, footer")) return [];
      const buttons = buttonsUnder(rows.at(-1));
      const usable = buttons.filter((each) => isUsable(each) && each.role !== "tab");
      return usable.length ? [{list, buttons: usable}] : [];
    });
  }

  function noteNamed(selectors) {
    for (const {list, buttons} of selectors.length ? listsWithButtons() : []) {
      if (buttons.some((button) => selectors.some((selector) => button.matches(selector)))) named.add(list);
    }
  }

  function selectorOf(element) {
    const names = element.id ? [`#${CSS.escape(element.id)}`] : [...element.classList].map((name) => `.${CSS.escape(name)}`);
    return element.localName + names.slice(0, 4).join("");
  }

  // One that matches no other kind of button on the page. The numbers of a pager are all to be pressed.
  function selectorAmong(button, buttons) {
    const isPager = buttons.filter(growth.isPageNumber).length > 1;
    let wanted = isPager ? buttons : [button];
    let [selector, around] = [isPager ? button.localName : selectorOf(button), button.parentElement];
    const isExact = () => [...document.querySelectorAll(selector)].every((each) => wanted.includes(each) || each.disabled && isPager);
    if (!isPager && buttons.length > 1 && !isExact()) {
      const item = around.childElementCount === 1 ? around : button;
      const place = `:nth-last-child(${item.parentElement.childElementCount - [...item.parentElement.children].indexOf(item)})`;
      [selector, around] = [item === button ? selector + place : `${place} > ${selector}`, item.parentElement];
    }
    for (; around && (!isExact() || !/[.#]|>/.test(selector)) && around !== document.documentElement; around = around.parentElement) {
      selector = `${around.contains(wanted[0]) && around.contains(wanted.at(-1)) ? selectorOf(around) : "*"} > ${selector}`;
    }
    return selector;
  }

  // What speaks for pressing a button: {selector, url}, where `url` is what it asks for, if that is all that is known.
  async function offersUnder({list, buttons}, rest, destinations) {
    const around = list.parentElement ?? list;
    const keys = () => list.isConnected ? lists.rowsIn(list, 1).filter((row) => !buttons.some((each) => row.contains(each))).map(lists.keyOf)
      : Array.from(around.querySelectorAll("a[href]"), lists.keyOf);
    const known = new Set([...keys(), ...Array.from(document.links, lists.keyOf)]);
    const offers = [];
    for (const button of buttons.slice(-2).reverse()) {
      if (!button.isConnected) continue;
      const [selector, saysMore] = [selectorAmong(button, buttons), SAYS_MORE.test(`${textOf(button)} ${button.ariaLabel}`)];
      const [earlier, been, path] = [new Set(requests.map(({url}) => url)), new Set([...destinations, location.href]), location.pathname];
      const asked = await press(button, rest);
      if (keys().some((key) => key && !known.has(key)) || (saysMore && asked.length)) return [{selector, url: ""}];
      const pages = [...destinations].filter((url) => !been.has(url) && !url.endsWith("#") && (saysMore || new URL(url).pathname === path));
      const data = asked.filter(({method, url}) => method === "GET" && !earlier.has(url)).map(({url}) => url);
      offers.push(...[...pages, ...data].map((url) => ({selector, url})));
    }
    return offers;
  }

  // What there is to press, as the page stands when it is copied. `selectors` are the user's own.
  function find(selectors) {
    noteNamed(selectors);
    const worded = [...document.querySelectorAll(BUTTONS)].find((each) =>
      LOADS_MORE.test(each.textContent.replace(/[\s.…+›»→↓]+/g, " ").trim()) && each.checkVisibility() && !each.disabled
        && !selectors.some((selector) => each.matches(selector)));
    return {
      offers: worded ? [{selector: selectorAmong(worded, [worded]), url: ""}] : [],
      rows: rowsOfTabs().filter(([, tabs]) => !namesItsPanels(tabs)).map(([row, tabs]) => [row, tabs, view(scopeOf(row, tabs), tabs)]),
      underLists: worded ? [] : listsWithButtons().filter(({list}) => !named.has(list)).slice(0, MOST_BUTTONS),
    };
  }

  // Marks the tabs in the copy, and gives the offers. `rest` does something, and waits for the page to answer it.
  async function tryOut(found, twins, rest, destinations) {
    isTrying = true;
    const offers = [...found.offers];
    for (const each of found.underLists) offers.push(...await offersUnder(each, rest, destinations));
    let left = MOST_TABS;
    for (const [row, tabs, atFirst] of found.rows) {
      if ((left -= tabs.length) < 0) break;
      const opened = await panelsOf(row, tabs, rest);
      const opening = tabs.filter((tab) => opened.has(tab));
      if (opening.length > 1) addPanels(opening, opened, twins, [...atFirst.keys()].map((block) => twins.get(block)).filter(Boolean));
    }
    return offers;
  }

  return {noteNamed, find, tryOut};
})();
