// The report's lists. All that says which rows are shown is in the address, after its #, and the controls and the
// table are both drawn from there. So they always agree, Back undoes a step, and any number can be a plain link.
//
//   #list=urls&outcome=error&q=blog&sort=-size&page=2      any other name is a field that must have that value
//
// Only one screenful is ever in the document, and a site's text goes in as text alone.
"use strict";

const PAGE_ROWS = 50;
const [ADDRESS, NOTE] = [0, 1]; // the first two fields of every row
const TONES = {
  ...{ saved: "good", error: "bad", gone: "bad", failed: "bad", broken: "bad", complete: "good" },
  ...{ queued: "plain", redirected: "plain", skipped: "plain", empty: "plain", earlier: "plain" },
};
const LARGEST_FIRST = ["size", "time", "number", "places"];

const byId = (id) => document.getElementById(id);
const site = byId("lists").dataset.site;
const actions = new Set(JSON.parse(byId("actions").textContent)); // a click on one could change the site
const number = new Intl.NumberFormat("en", { maximumFractionDigits: 1 }).format;
const lists = new Map();
let shown = null; // the list that the menus and headings were made for
let found = [];

// The data

function listNamed(name) {
  if (!lists.has(name)) {
    const { fields, columns, choices, rows } = JSON.parse(byId(`data-${name}`).textContent);
    fillInDittos(rows);
    const named = columns.map(([field, label, format]) => ({ field, label, format, place: fields.indexOf(field) }));
    lists.set(name, { name, fields, columns: named, choices, rows, texts: null, orders: new Map() });
  }
  return lists.get(name);
}

function fillInDittos(rows) {
  rows.forEach((row, index) => {
    for (let place = 0; place < row.length; place++) {
      if (Array.isArray(row[place])) row[place] = rows[index - 1][place];
    }
  });
}

function matchingRows(list, view) {
  const wanted = filtersOf(list, view).map(([field, value]) => [list.fields.indexOf(field), value]);
  const words = (view.get("q") ?? "").split(/\s+/).filter(Boolean).map(spellings);
  if (words.length) list.texts ??= list.rows.map((row) => searchable(list, row));
  const matches = (index) =>
    wanted.every(([place, value]) => String(list.rows[index][place]) === value) &&
    words.every((word) => word.some((spelling) => list.texts[index].includes(spelling)));
  return order(list, view.get("sort") ?? "").filter(matches).map((index) => list.rows[index]);
}

function filtersOf(list, view) {
  return [...view].filter(([field]) => list.fields.includes(field));
}

// A URL may be typed as it reads, or pasted as it is sent.
function spellings(word) {
  let decoded = word;
  try {
    decoded = word.replace(/(%[89a-f][0-9a-f])+/gi, decodeURIComponent);
  } catch {
    // It is not UTF-8, and so is shown as it was pasted.
  }
  return [...new Set([word, decoded].map(folded))];
}

// Only accents go: the marks of other scripts, such as Devanagari's vowels, are letters.
function folded(text) {
  return text.toLowerCase().normalize("NFD").replace(/[\u0300-\u036f]/g, "").normalize();
}

function searchable(list, row) {
  const worded = list.columns.filter((column) => !LARGEST_FIRST.includes(column.format));
  return folded([row[NOTE], ...worded.map((column) => row[column.place])].join("\n"));
}

// The rows' indexes. A sort such as "-size" puts the largest first, and blanks go last either way.
function order(list, sort) {
  if (!list.orders.has(sort)) {
    const indexes = list.rows.map((_, index) => index);
    const place = list.fields.indexOf(sort.replace(/^-/, ""));
    const values = list.rows.map((row) => row[place]);
    const direction = sort.startsWith("-") ? -1 : 1;
    const compare = (a, b) => (a === b ? 0 : a === null ? 1 : b === null ? -1 : a < b ? -direction : direction);
    if (place >= 0) indexes.sort((left, right) => compare(values[left], values[right]));
    list.orders.set(sort, indexes);
  }
  return list.orders.get(sort);
}

// The address

function currentView() {
  return new URLSearchParams(location.hash.slice(1));
}

// An empty value takes its name out of the address. Any change but a turn of the page goes back to the first.
function change(values, { isNewStep = true } = {}) {
  const view = currentView();
  for (const [name, value] of Object.entries({ list: shown.name, page: "", ...values })) {
    if (value === "") view.delete(name);
    else view.set(name, value);
  }
  history[isNewStep ? "pushState" : "replaceState"](null, "", `#${view}`);
  draw();
}

function pageOf(view) {
  const last = Math.ceil(found.length / PAGE_ROWS);
  return Math.max(1, Math.min(last, parseInt(view.get("page")) || 1));
}

// Drawing

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function address(url) {
  const isOwn = url.startsWith(`${site}/`);
  const parts = isOwn ? [element("span", { className: "origin" }, site), url.slice(site.length)] : [url];
  const link = element("a", { className: "url" }, ...parts);
  if (/^https?:\/\//.test(url) && !actions.has(url.split("#")[0])) link.href = url;
  return link;
}

function size(bytes) {
  const power = Math.min(3, Math.floor(Math.log10(bytes || 1) / 3));
  return `${number(bytes / 1000 ** power)} ${["B", "KB", "MB", "GB"][power]}`;
}

const FORMATS = {
  url: (url, row) => element("div", {}, address(url), element("small", { dir: "auto" }, row[NOTE])),
  state: (text) => element("span", { className: `tag ${TONES[text] ?? "warn"}` }, text),
  places: (count, row) => {
    const isError = row[shown.fields.indexOf("outcome")] === "error"; // links may reach it through redirects
    const href = `#${new URLSearchParams({ list: "places", [isError ? "end" : "target"]: row[ADDRESS] })}`;
    return element("a", { href }, `${number(count)} ${count === 1 ? "page" : "pages"}`);
  },
  time: (milliseconds) => `${number(milliseconds)} ms`,
  text: String,
  prose: String,
  address,
  number,
  size,
};

function draw() {
  const view = currentView();
  const list = listNamed(byId(`data-${view.get("list")}`) ? view.get("list") : "urls");
  if (list !== shown) setUp(list);
  found = matchingRows(list, view);
  drawControls(list, view);
  drawRows(list, (pageOf(view) - 1) * PAGE_ROWS);
}

// Menus and headings are made only when the list changes, so that one in use keeps the keyboard's focus.
function setUp(list) {
  shown = list;
  for (const tab of byId("tabs").children) tab.ariaCurrent = tab.dataset.list === list.name ? "page" : null;
  byId("menus").replaceChildren(...list.choices.map((field) => menu(list, field)));
  byId("table").tHead.rows[0].replaceChildren(...list.columns.map(heading));
}

function menu(list, field) {
  const place = list.fields.indexOf(field);
  const counts = new Map();
  for (const row of list.rows) counts.set(row[place], (counts.get(row[place]) ?? 0) + 1);
  const options = [...counts].map(([value, count]) => new Option(`${value} (${number(count)})`, value));
  const onchange = (event) => change({ [field]: event.target.value });
  return element("select", { name: field, ariaLabel: field, onchange }, new Option(`Any ${field}`, ""), ...options);
}

// A click sorts, a second one reverses, and a third gives the first order back.
function heading({ field, label, format }) {
  const steps = LARGEST_FIRST.includes(format) ? [`-${field}`, field, ""] : [field, `-${field}`, ""];
  const onclick = () => change({ sort: steps[steps.indexOf(currentView().get("sort")) + 1] ?? steps[0] });
  return element("th", { scope: "col", className: format }, element("button", { type: "button", onclick }, label));
}

function drawControls(list, view) {
  byId("search").value = view.get("q") ?? "";
  const inMenus = [];
  for (const select of byId("menus").children) {
    select.value = view.get(select.name) ?? "";
    if (select.selectedIndex < 0) select.value = ""; // no row has that value
    else inMenus.push(select.name);
  }
  byId("filters").replaceChildren(...filtersOf(list, view).filter(([field]) => !inMenus.includes(field)).map(chip));
  list.columns.forEach(({ field }, place) => {
    const direction = { [field]: "ascending", [`-${field}`]: "descending" }[view.get("sort")];
    byId("table").tHead.rows[0].cells[place].ariaSort = direction ?? null;
  });
  byId("reset").disabled = [...view.keys()].every((name) => name === "list");
  byId("copy").disabled = found.length === 0;
  byId("copy").textContent = "Copy URLs";
  byId("copied").hidden = true;
}

function chip([field, value]) {
  const onclick = () => changeAndLook({ [field]: "" });
  return element("button", { type: "button", className: "tag plain", title: "Remove", onclick }, `${field}: ${value} ×`);
}

function drawRows(list, start) {
  const rows = found.slice(start, start + PAGE_ROWS);
  const lines = rows.map((row) => element("tr", {}, ...list.columns.map((column) => cell(column, row))));
  byId("table").tBodies[0].replaceChildren(...lines);
  const end = start + rows.length;
  byId("range").textContent = end ? `${number(start + 1)}–${number(end)} of ${number(found.length)}` : "None.";
  byId("previous").disabled = start === 0;
  byId("next").disabled = end === found.length;
}

function cell({ label, format, place }, row) {
  const made = element("td", { className: format });
  made.dataset.label = label;
  if (row[place] !== null) made.append(FORMATS[format](row[place], row));
  return made;
}

// What the reader does

function lookAtTheList() {
  byId("lists").scrollIntoView();
  byId("lists").focus({ preventScroll: true });
}

// For a control that may be gone or disabled afterwards, and would take the focus with it.
function changeAndLook(values) {
  change(values);
  lookAtTheList();
}

function goTo(hash) {
  history.pushState(null, "", hash);
  draw();
  lookAtTheList();
}

function asSent(url) {
  return URL.canParse(url) ? new URL(url).href : url;
}

// Every row that matches, not only the screenful.
async function copyUrls() {
  const urls = new Set(found.map((row) => asSent(row[ADDRESS])));
  const text = [...urls].join("\n");
  try {
    await navigator.clipboard.writeText(text);
    byId("copy").textContent = `Copied ${number(urls.size)}`;
  } catch {
    Object.assign(byId("copied"), { value: text, hidden: false }).select(); // there is no clipboard over plain http
  }
}

document.addEventListener("click", (event) => {
  const link = event.target.closest('a[href^="#"]');
  if (link && !(event.ctrlKey || event.metaKey || event.shiftKey)) {
    event.preventDefault();
    goTo(link.hash);
  }
});
byId("search").addEventListener("input", (event) => {
  change({ q: event.target.value }, { isNewStep: !currentView().has("q") }); // one step for a search, not one a letter
});
byId("previous").addEventListener("click", () => changeAndLook({ page: pageOf(currentView()) - 1 }));
byId("next").addEventListener("click", () => changeAndLook({ page: pageOf(currentView()) + 1 }));
byId("reset").addEventListener("click", () => goTo(`#list=${shown.name}`));
byId("copy").addEventListener("click", copyUrls);
addEventListener("popstate", draw);
draw();
if (location.hash) lookAtTheList();
