// Finds the buttons that would bring more of a list and that the user did not name, so that the crawl can say so.
// An offer is {selector, url}. `url` is what the button asks for, if nothing else speaks for it.
const offers = (() => {
  const {BUTTONS, FURNITURE, LONGEST_LABEL, REACH, isShown, isUsable, press} = pressing;
  const MOST_LISTS = 8; // whose buttons are pressed on one page
  const NEAREST = 3; // blocks under a list, which may first say how long it is
  const ANOTHER_PART = "pre, h1, h2, h3, h4, h5, h6";
  // A button that says one of these is believed, wherever it stands.
  const LOADS_MORE = new RegExp(
    "^(load (\\d+ )?(more|older)( \\w+)?|(show|view|see) (\\d+ )?(more|older) "
    + "(posts|articles|results|items|products|stories|entries|news|comments)"
    + "|(mehr|weitere)( \\S+)? laden|charger plus|cargar más|carregar mais|carica altr[io]|meer laden"
    + "|загрузить ещ[её]|加载更多|さらに読み込む)$", "i");
  // A POST may as well subscribe or buy, so a button that makes one must at least hint at more.
  const HINTS_AT_MORE = /\b(more|older|next)\b|mehr|weiter|plus|más|mais|altr[io]|meer|ещ[её]|更多|さらに/i;

  const hasLink = (row) => row.matches("a[href], :has(a[href])");
  const buttonsIn = (block) =>
    [block, ...block.querySelectorAll(BUTTONS)].filter((each) => each.matches(BUTTONS) && !each.closest(FURNITURE));

  // The buttons that follow a list's last row, with no more than a few words around them.
  function buttonsUnder(last) {
    const isStandIn = !hasLink(last) && textOf(last).length < LONGEST_LABEL
      && !last.previousElementSibling?.querySelector(BUTTONS);
    const following = isStandIn ? [last] : [];
    for (let node = last, left = REACH; node && left; node = node.parentElement, left--) {
      for (let next = node.nextElementSibling; next && following.length < NEAREST; next = next.nextElementSibling) {
        if (isShown(next) && (textOf(next) || buttonsIn(next).length)) following.push(next);
      }
    }
    for (const block of following) {
      if (textOf(block).length > 2 * LONGEST_LABEL || block.matches(`${ANOTHER_PART}, :has(${ANOTHER_PART})`)) break;
      if (buttonsIn(block).length) return buttonsIn(block);
    }
    return [];
  }

  function listsWithButtons() {
    return lists.all(3).flatMap((list) => {
      const rows = lists.rowsIn(list, 3);
      const entries = rows.filter((row) => row.localName === "tr" || hasLink(row));
      if (2 * entries.length <= rows.length || list.closest("header, footer")) return [];
      const buttons = buttonsUnder(rows.at(-1)).filter((each) => isUsable(each) && each.role !== "tab");
      return buttons.length ? [{list, buttons}] : [];
    });
  }

  const isNamed = (button, selectors) => selectors.some((selector) => button.matches(selector));
  const named = new WeakSet(); // the lists whose button the user has named, although it may be gone by now
  function noteNamed(selectors) {
    for (const {list, buttons} of selectors.length ? listsWithButtons() : []) {
      if (buttons.some((button) => isNamed(button, selectors))) named.add(list);
    }
  }

  function nameOf(element) {
    const id = element.getAttribute("id");
    const names = id ? [`#${CSS.escape(id)}`] : [...element.classList].map((name) => `.${CSS.escape(name)}`);
    return element.localName + names.slice(0, 4).join("");
  }

  // A selector that matches no other button on the page. The numbers of a pager are all to be pressed.
  function selectorOf(button, beside) {
    const isPager = beside.filter(growth.isPageNumber).length > 1;
    const wanted = isPager ? beside : [button];
    const isExact = (selector) => /[.#>]/.test(selector)
      && [...document.querySelectorAll(selector)].every((each) => wanted.includes(each) || (isPager && each.disabled));
    const steps = [];
    for (let node = button; node.parentElement && !isExact(steps.join(" > ")); node = node.parentElement) {
      const isShared = wanted.every((each) => node.contains(each));
      const step = isShared ? nameOf(node) : node.localName;
      const siblings = childrenOf(node.parentElement);
      const hasRival = isShared && siblings.some((each) => each !== node && each.matches(step) && buttonsIn(each).length);
      steps.unshift(hasRival ? `${step}:nth-last-child(${siblings.length - siblings.indexOf(node)})` : step);
    }
    return steps.join(" > ");
  }

  // `destinations` are where the page has tried to go.
  async function under({list, buttons}, answered, destinations) {
    const around = list.parentElement ?? list;
    const keys = () => (list.isConnected ? lists.rowsIn(list, 1) : [...around.querySelectorAll("a[href]")])
      .filter((row) => !buttons.some((each) => row.contains(each))).map(lists.keyOf);
    const known = new Set(["", ...keys(), ...Array.from(document.links, lists.keyOf)]);
    const found = [];
    for (const button of buttons.slice(-2).reverse()) {
      if (!button.isConnected) continue;
      const selector = selectorOf(button, buttons);
      const hints = HINTS_AT_MORE.test(`${textOf(button)} ${button.ariaLabel}`);
      const path = location.pathname;
      const earlier = new Set([...pressing.requests.map(({url}) => url), ...destinations, location.href]);
      const asked = await press(button, answered);
      if (keys().some((key) => !known.has(key)) || (hints && asked.length)) return [{selector, url: ""}];
      const pages = [...destinations].filter((url) => !url.endsWith("#") && (hints || new URL(url).pathname === path));
      const data = asked.filter(({method}) => method === "GET").map(({url}) => url);
      found.push(...[...pages, ...data].filter((url) => !earlier.has(url)).map((url) => ({selector, url})));
    }
    return found;
  }

  // As the page stands when it is copied: the offers that are plain, and else the lists whose buttons are to be tried.
  function find(selectors) {
    const worded = [...document.querySelectorAll(BUTTONS)].find((each) =>
      LOADS_MORE.test(each.textContent.replace(/[\s.…+›»→↓]+/g, " ").trim())
        && each.checkVisibility() && !each.disabled && !isNamed(each, selectors));
    if (worded) return {plain: [{selector: selectorOf(worded, []), url: ""}], untried: []};
    noteNamed(selectors);
    return {plain: [], untried: listsWithButtons().filter(({list}) => !named.has(list)).slice(0, MOST_LISTS)};
  }

  async function tryOut({plain, untried}, answered, destinations) {
    const found = [...plain];
    for (const each of untried) found.push(...await under(each, answered, destinations));
    return found;
  }

  return {noteNamed, find, tryOut};
})();
