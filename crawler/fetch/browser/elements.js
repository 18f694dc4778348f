// What the other scripts here share.

// A form's fields hide its own properties, and a booking form has one that is named "children".
const childrenOf = (parent) => [...parent.childNodes].filter((node) => node.nodeType === Node.ELEMENT_NODE);
const textOf = (element) => element.textContent.replace(/\s+/g, " ").trim();
const kindOf = (element) => `${element.localName}.${element.classList[0] ?? ""}`;

// A page can replace anything that we call. That may cost it what we add to its copy, but never the copy.
function unlessItFails(work, otherwise) {
  try { return work(); } catch { return otherwise; }
}
