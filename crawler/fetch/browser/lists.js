// Keeps the rows that a list drops while the page is scrolled and clicked, so that the copy can have them all.
// A row is known by its text and its first link, since a list may use one element for one row after another.
const lists = (() => {
  const LONGEST_ROW = 5000; // characters; more is a part of the layout
  const MOST_ROWS = 100000;
  const stocks = new Map(); // a list's element: what is known of it
  let rowsMet = 0;
  let hasSkipped = false;

  const pathOf = (element) => element ? `${pathOf(element.parentElement)}/${kindOf(element)}` : "";

  // The children that have the commonest tag, if there are enough of them to make a list.
  function rowsIn(list, fewest) {
    if (list.childElementCount < fewest) return [];
    const byTag = new Map();
    for (const child of childrenOf(list)) {
      if (!byTag.has(child.localName)) byTag.set(child.localName, []);
      byTag.get(child.localName).push(child);
    }
    for (const tag of ["td", "th", "span", "script", "style", "br", "button", "option"]) byTag.delete(tag);
    const rows = [...byTag.values()].reduce((most, each) => each.length > most.length ? each : most, []);
    return rows.length >= fewest ? rows : [];
  }

  const keyOf = (row) =>
    `${(row.matches("a") ? row : row.querySelector("a"))?.getAttribute("href") ?? ""} ${row.textContent}`.trim();

  // Each row by its key, in order. Rows that all say the same are only waiting for their content.
  function read(list) {
    const rows = new Map();
    const repeats = new Map();
    for (const row of rowsIn(list, 1)) {
      const key = keyOf(row);
      if (key.length > LONGEST_ROW) return new Map();
      repeats.set(key, (repeats.get(key) ?? 0) + 1);
      if (key) rows.set(key + "\0".repeat(Math.min(repeats.get(key) - 1, 100)), row);
    }
    return repeats.size === 1 && rows.size > 1 ? new Map() : rows;
  }

  // How far down a row is, however the page and the boxes in it are scrolled.
  function depthOf(row) {
    let depth = row?.getBoundingClientRect().top ?? 0;
    for (let box = row; box; box = box.parentElement) depth += box.scrollTop;
    return depth;
  }

  // Whether other rows have taken the place of some. A row that only changes, as a price or a clock does, is no other.
  function hasMovedOn(list, stock, rows, pressed) {
    const [before, now] = [[...stock.rows.keys()], [...rows.keys()]];
    const stayed = before.filter((key) => rows.has(key));
    if (stayed.length === before.length || stayed.length === now.length) return false;
    if ([...stock.rows.values()].some((row) => pressed.some((button) => row.contains(button)))) return false;
    if (before.filter((key, place) => rows.has(key) && now[place] !== key).length > 1) return true;
    const unfolded = before.filter((key, place) => now[place]?.includes(key));
    if (2 * Math.max(stayed.length, unfolded.length) > before.length) return false;
    if (pressed.length) return true;
    const hasJumped = Math.abs(depthOf(rows.values().next().value) - stock.depth) > list.clientHeight / before.length;
    hasSkipped ||= hasJumped;
    return hasJumped || list.offsetHeight > innerHeight;
  }

  // New rows go beside a row that is known, or else at the end.
  function merged(order, keys) {
    const known = new Set(order);
    const after = new Map();
    let [leading, first, last] = [[], null, null];
    for (const key of keys) {
      if (known.has(key)) { first ??= key; after.set(last = key, []); }
      else (last === null ? leading : after.get(last)).push(key);
    }
    const all = order.flatMap((key) => [...(key === first ? leading : []), key, ...(after.get(key) ?? [])]);
    return first === null ? all.concat(leading) : all;
  }

  function update(list, stock, pressed) {
    const rows = read(list);
    if (!rows.size) return; // between one page of rows and the next
    stock.hasDropped ||= hasMovedOn(list, stock, rows, pressed);
    const copies = stock.hasDropped ? stock.copies : new Map();
    for (const [key, row] of rows) {
      if (copies.has(key)) continue;
      copies.set(key, stock.copies.get(key) ?? record.copyOf(row));
      rowsMet += stock.hasDropped;
    }
    const order = stock.hasDropped ? merged(stock.order, rows.keys()) : [...rows.keys()];
    Object.assign(stock, {rows, copies, order, depth: depthOf(rows.values().next().value)});
  }

  const all = (fewest) => [...document.querySelectorAll("body, body :not(pre, pre *, svg *, p, p *, select, tr)")]
    .filter((element) => stocks.has(element) || rowsIn(element, fewest).length);

  // Says whether a list that drops rows has new ones. `pressed` are the buttons that were clicked since the last time.
  function takeStock(pressed) {
    const before = rowsMet;
    const replaced = new Map();
    for (const [list, stock] of stocks) {
      if (!list.isConnected && !replaced.has(stock.path)) replaced.set(stock.path, list);
    }
    for (const list of rowsMet < MOST_ROWS ? all(replaced.size ? 1 : 2) : []) {
      if (!stocks.has(list)) {
        const path = pathOf(list);
        const earlier = replaced.get(path);
        if (!earlier && !rowsIn(list, 2).length) continue;
        stocks.set(list, stocks.get(earlier) ?? {path, rows: new Map(), copies: new Map(), hasDropped: false});
        stocks.delete(earlier);
        replaced.delete(path);
      }
      update(list, stocks.get(list), pressed);
    }
    return rowsMet > before;
  }

  // Puts the dropped rows back, in the copy. `twins` has the copy of each element of the page.
  function restore(twins) {
    const dropping = [...stocks].filter(([list, stock]) => stock.hasDropped && twins.has(list));
    for (const [list, stock] of dropping) {
      if (dropping.some(([outer]) => outer !== list && outer.contains(list))) continue;
      const present = read(list);
      const mark = new Text();
      const first = twins.get(present.values().next().value);
      if (first) first.before(mark); else twins.get(list).append(mark);
      let last = mark;
      for (const key of stock.order) {
        if (!present.has(key)) last.after(stock.copies.get(key));
        last = twins.get(present.get(key)) ?? stock.copies.get(key);
      }
    }
  }

  // Whether a list shows only the rows that are in view, so that a jump to its end has passed over some.
  const skipsRows = () => hasSkipped;
  const isFull = () => rowsMet >= MOST_ROWS;

  return {all, rowsIn, keyOf, takeStock, restore, skipsRows, isFull};
})();
