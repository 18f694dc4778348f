// The table of URLs. Only one screenful is ever in the document, and a site's text goes in as text alone.
"use strict";
const [ADDRESS, STATE, STATUS, TYPE, SIZE, TIME, DEPTH, NOTE] = Array(8).keys();
const PAGE_ROWS = 25;
const TONES = { saved: "good", error: "bad", gone: "bad", failed: "bad", "set aside": "warn" };

const byId = (id) => document.getElementById(id);
const rows = JSON.parse(byId("rows").textContent);
const site = byId("urls").dataset.origin;
const headings = [...byId("table").tHead.rows[0].cells];
const number = new Intl.NumberFormat("en", { maximumFractionDigits: 1 }).format;
const order = rows.map((_, index) => index);
let searchable = null;
let found = order;
let start = 0;

function readable(url) {
  try {
    return decodeURI(url);
  } catch {
    return url;
  }
}

function textOf(row) {
  const decoded = row[ADDRESS].includes("%") ? readable(row[ADDRESS]) : "";
  return [row[ADDRESS], decoded, row[STATE], row[STATUS], row[TYPE], row[NOTE]].join("\n").toLowerCase();
}

function size(bytes) {
  const power = Math.min(3, Math.floor(Math.log10(bytes || 1) / 3));
  return `${number(bytes / 1000 ** power)} ${["B", "KB", "MB", "GB"][power]}`;
}

function element(tag, text, className = "") {
  return Object.assign(document.createElement(tag), { textContent: text, className });
}

function draw() {
  const body = byId("table").tBodies[0];
  body.replaceChildren();
  for (const index of found.slice(start, start + PAGE_ROWS)) {
    const row = rows[index];
    const url = row[ADDRESS];
    const line = body.insertRow();
    const link = element("a", url.startsWith(`${site}/`) ? url.slice(site.length) : url);
    if (/^https?:\/\//.test(url)) link.href = url;
    line.insertCell().append(link, element("small", row[NOTE]));
    line.insertCell().append(element("span", row[STATE], `tag ${TONES[row[STATE]] ?? "plain"}`));
    const formats = [[STATUS, String], [TYPE, String], [SIZE, size], [TIME, (ms) => `${number(ms)} ms`], [DEPTH, number]];
    for (const [column, format] of formats) {
      line.insertCell().textContent = row[column] === null ? "" : format(row[column]);
    }
  }
  const end = Math.min(start + PAGE_ROWS, found.length);
  byId("range").textContent = end ? `${number(start + 1)}–${number(end)} of ${number(found.length)}` : "No URL matches.";
  byId("previous").disabled = start === 0;
  byId("next").disabled = end === found.length;
}

function filter() {
  const words = byId("search").value.toLowerCase().split(/\s+/).filter(Boolean);
  const state = byId("state").value;
  if (words.length) searchable ??= rows.map(textOf);
  found = order.filter(
    (index) => (!state || rows[index][STATE] === state) && words.every((word) => searchable[index].includes(word)),
  );
  start = 0;
  draw();
}

function sortBy(column) {
  const was = headings[column].ariaSort;
  const descending = was ? was === "ascending" : column >= SIZE;
  for (const heading of headings) heading.ariaSort = null;
  headings[column].ariaSort = descending ? "descending" : "ascending";
  const values = rows.map((row) => row[column]);
  order.sort((left, right) => {
    const a = values[left];
    const b = values[right];
    if (a === b) return left - right;
    if (a === null || b === null) return a === null ? 1 : -1; // blanks go last either way
    return a < b === descending ? 1 : -1;
  });
  filter();
}

function turn(pages) {
  start += pages * PAGE_ROWS;
  draw();
}

byId("search").addEventListener("input", filter);
byId("state").addEventListener("change", filter);
byId("previous").addEventListener("click", () => turn(-1));
byId("next").addEventListener("click", () => turn(1));
headings.forEach((heading, column) => heading.addEventListener("click", () => sortBy(column)));
for (const link of document.querySelectorAll("[data-search]")) {
  link.addEventListener("click", () => {
    byId("search").value = link.dataset.search;
    byId("state").value = link.dataset.state;
    filter();
  });
}
filter();
