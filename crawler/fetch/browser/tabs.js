// Finds out which panel each tab opens, by pressing it, and writes that into the page's copy.
const tabSets = (() => {
  const {BUTTONS, FURNITURE, LONGEST_LABEL, REACH, isShown, isUsable, press} = pressing;
  const MOST_TABS = 120; // that are pressed on one page

  const hasPointer = (element) => getComputedStyle(element).cursor === "pointer";
  const takesClicks = (element) => !element.closest("a, button, pre") && !element.querySelector(`${BUTTONS}, a, label`)
    && (record.clickable.has(element) || element.onclick || (hasPointer(element) && !hasPointer(element.parentElement)));

  function mayBeTab(element) {
    if (element.role === "tab") return !element.matches("a[href]:not([href^='#'], [href^='javascript:'])");
    if (element.closest("[role=tab]") || element.matches("[aria-expanded], [aria-haspopup]")) return false;
    if (element.localName === "label") return element.control?.type === "radio";
    if (!element.matches(`${BUTTONS}, a[href^='#']`)) return takesClicks(element);
    // An anchor to a heading leads there, and opens nothing.
    const target = element.hash && document.getElementById(element.hash.slice(1));
    return !element.hash || (Boolean(target) && !target.matches("h1, h2, h3, h4, h5, h6, a, span"));
  }

  // The elements that may be tabs, by the row that they stand in.
  function rows() {
    const found = new Map();
    for (const tab of document.querySelectorAll(`${BUTTONS}, [role=tab], label, a[href^='#'], li, div, span`)) {
      const parent = tab.parentElement;
      if (!mayBeTab(tab) || tab.closest(FURNITURE) || parent.closest("label")) continue;
      const label = textOf(tab);
      if (!/\p{L}/u.test(label) || label.length > LONGEST_LABEL || !isUsable(tab)) continue;
      const row = tab.closest("[role=tablist]") ?? (parent.childElementCount === 1 ? parent.parentElement : parent);
      if (!found.has(row)) found.set(row, []);
      found.get(row).push(tab);
    }
    return [...found].filter(([row, tabs]) => row && tabs.length > 1);
  }

  const hasHiddenText = (element, depth = REACH) => childrenOf(element).some((child) =>
    !child.matches("script, style, noscript, pre") && child.textContent.trim()
      && (!isShown(child) || (depth > 1 && hasHiddenText(child, depth - 1))));

  // One tab of a set looks chosen, and the rest look alike.
  const LOOKS = ["class", "style", "aria-selected", "aria-pressed", "aria-current", "data-state", "data-active"];
  const hasChosenOne = (tabs) => new Set(tabs.map((tab) => LOOKS.map((name) => tab.getAttribute(name)).join())).size === 2;

  // Where to look for the panels: in the smallest element around the row that has other text.
  function scopeOf(row, tabs) {
    const labels = tabs.reduce((sum, tab) => sum + textOf(tab).length + 1, 0);
    let scope = row;
    for (let left = REACH; left && scope.parentElement && textOf(scope).length <= labels; left--) {
      scope = scope.parentElement;
    }
    // That text may be only a caption beside the tabs.
    const hasPanels = scope === row || hasHiddenText(scope) || scope.querySelector("[role=tabpanel]");
    return hasPanels ? scope : scope.parentElement ?? scope;
  }

  // The blocks that are shown near some tabs, in the page's order and each with its text.
  function view(scope, tabs, found = new Map(), depth = 2 * REACH) {
    for (const child of childrenOf(scope)) {
      if (tabs.includes(child) || !isShown(child)) continue;
      if (getComputedStyle(child).display === "inline" && !child.localName.includes("-")) continue;
      if (!tabs.some((tab) => child.contains(tab))) found.set(child, child.textContent);
      if (depth > 1 && child.localName !== "pre") view(child, tabs, found, depth - 1);
    }
    return found;
  }

  // The outermost block that a press has brought into view, or else the one whose text it has changed.
  function panelBetween(before, after) {
    const isNew = (block) => after.has(block) && !before.has(block);
    const blocks = [...after.keys()].filter((block) => after.get(block).trim() || block.querySelector("img"));
    const appeared = blocks.filter((block) => isNew(block) && !isNew(block.parentElement))
      .sort((one, other) => after.get(other).length - after.get(one).length);
    const changed = blocks.filter((block) => before.has(block) && before.get(block) !== after.get(block));
    const isAllThatChanged = !changed.length || after.get(appeared[0]) === after.get(changed[0]);
    return [...appeared, ...changed].find((block) => block.role === "tabpanel")
      ?? (isAllThatChanged ? appeared[0] : changed[0]);
  }

  // For each tab that opens something: its panel, a copy of that as the tab shows it, and all that is then shown.
  async function openEach({scope, tabs}, answered) {
    const opened = new Map();
    const queue = [...tabs];
    const path = location.pathname;
    let before = view(scope, tabs);
    for (const tab of queue) {
      const asked = await press(tab, answered);
      if (location.pathname !== path) return new Map(); // they are links to other pages
      const shown = view(scope, tabs);
      const panel = panelBetween(before, shown);
      before = shown;
      if (panel) {
        const saysItIsLoading = asked.length > 0 && textOf(panel).length < LONGEST_LABEL;
        opened.set(tab, {panel, copy: saysItIsLoading ? null : record.copyOf(panel), shown});
      } else if (queue.length === tabs.length) {
        queue.push(tab); // it may have been open already
      } else if (!opened.size) {
        break;
      }
    }
    return opened;
  }

  let pairs = 0;
  function pair(tab, panel) {
    tab.setAttribute("data-crawler-tab", ++pairs);
    panel.setAttribute("data-crawler-panel", pairs);
    if (panel.hasAttribute("data-crawler-shown") || panel.hidden) panel.setAttribute("data-crawler-shown", "folded");
  }

  function wordsOf(element) {
    const words = new Set();
    for (const texts = document.createTreeWalker(element, NodeFilter.SHOW_TEXT); texts.nextNode();) {
      for (const word of texts.currentNode.data.match(/\S+/g) ?? []) words.add(word);
    }
    return words;
  }

  // Pairs the tabs with their panels in the copy. A panel that only a press makes is added beside the others.
  function write({tabs: all, shownAtFirst}, opened, twins) {
    const tabs = all.filter((tab) => opened.has(tab));
    const hasOthers = (tab, test) => tabs.some((other) => other !== tab && test(opened.get(other)));
    const isInCopy = (panel) => Boolean(twins.get(panel)?.textContent.trim());
    // Buttons that sort or filter change what is shown too, but what one of them shows is not its alone.
    const hasOwnPanel = (tab) => {
      const {panel, copy} = opened.get(tab);
      const isReused = hasOthers(tab, (other) => other.panel === panel);
      if (isInCopy(panel) && !isReused && panel.isConnected) return !hasOthers(tab, (other) => other.shown.has(panel));
      if (!copy || copy.matches("pre, :has(pre)")) return Boolean(copy);
      const words = [...wordsOf(copy)];
      return !hasOthers(tab, (other) => other.copy && words.every(Set.prototype.has, wordsOf(other.copy)));
    };
    if (tabs.length < 2 || (tabs[0].role !== "tab" && !tabs.every(hasOwnPanel))) return;

    const present = tabs.map((tab) => {
      const {panel, copy} = opened.get(tab);
      if (isInCopy(panel) && !hasOthers(tab, (other) => other.panel === panel)) return twins.get(panel);
      return shownAtFirst.map((block) => twins.get(block))
        .find((twin) => twin?.localName === panel.localName && twin.textContent === copy?.textContent);
    });
    const first = present.find(Boolean);
    let last = null;
    for (const [place, tab] of first ? tabs.entries() : []) {
      let panel = present[place];
      if (!panel || present.indexOf(panel) < place) {
        if (!(panel = opened.get(tab).copy)) continue;
        panel.hidden = true;
        if (!isInCopy(opened.get(tab).panel)) twins.get(opened.get(tab).panel)?.remove();
        if (panel.id === first.id) panel.removeAttribute("id");
        if (last) last.after(panel); else first.before(panel);
      }
      pair(twins.get(tab), last = panel);
    }
  }

  // Where the page names a panel for each tab, and has them all, there is nothing to find out.
  function namesItsPanels(tabs) {
    const ids = tabs.map((tab) => tab.getAttribute("aria-controls") ?? (tab.role === "tab" && tab.hash?.slice(1)));
    const panels = ids.map((id) => id && document.getElementById(id));
    return tabs[0].role === "tab" && new Set(panels).size === tabs.length && panels.every((each) => each && textOf(each));
  }

  // The sets of tabs that are worth pressing, as the page stands when it is copied.
  function find() {
    const sets = [];
    let left = MOST_TABS;
    for (const [row, tabs] of rows()) {
      if (tabs.length > left || namesItsPanels(tabs)) continue;
      const scope = scopeOf(row, tabs);
      if (tabs[0].role !== "tab" && !hasChosenOne(tabs) && !hasHiddenText(scope)) continue;
      left -= tabs.length;
      sets.push({scope, tabs, shownAtFirst: [...view(scope, tabs).keys()]});
    }
    return sets;
  }

  // Says whether the copy has gained anything.
  async function tryOut(sets, twins, answered) {
    for (const set of sets) write(set, await openEach(set, answered), twins);
    return pairs > 0;
  }

  return {find, tryOut};
})();
