// Sends whatever a page's scripts load to the copy. The scripts themselves are not changed, since an address in one may
// be text that it shows. `places` says where the paths of each live origin begin here.

function local(address) {
  const text = String(address);
  const [start, scheme = "https:", host] = /^\s*(https?:)?\/\/([^/?#\\@]+)(?![^/?#])/i.exec(text) ?? [];
  const place = host && (places[`${scheme}//${host}`.toLowerCase()] ?? places[`http://${host}`] ?? places[`https://${host}`]);
  return place ? place + text.slice(start.length) : address;
}

const localAfter = (start) => {
  const pattern = new RegExp(`(${start})((?:https?:)?//[\\w.:[\\]-]+)`, "gi");
  return (text) => (typeof text === "string" ? text.replace(pattern, (_, before, origin) => before + local(origin)) : text);
};
const localList = localAfter("^|[\\s,]");
const localCss = localAfter(`url\\(\\s*["']?|@import\\s*["']`);
const localMarkup = localAfter(`<\\w[^<>]*\\s(?:src|href)=["']?`);
const ATTRIBUTES = new Map([
  ...["src", "href", "xlink:href", "poster", "data", "action"].map((name) => [name, local]),
  ["srcset", localList],
  ["style", localCss],
]);

// `change` is given the arguments of each call, and may alter them.
function intercept(owner, name, change) {
  const run = (act) => (original, subject, values) => (change(values), act(original, subject, values));
  const construct = (original, values, kind) => (change(values), Reflect.construct(original, values, kind));
  if (owner[name]) owner[name] = new Proxy(owner[name], { apply: run(Reflect.apply), construct });
}

const argument = (place, convert) => (values) => {
  if (values[place]) values[place] = convert(values[place]);
};

intercept(window, "fetch", (values) => {
  const [wanted, options] = values;
  if (!(wanted instanceof Request)) values[0] = local(wanted);
  // The server's key is a cookie.
  if ((options?.credentials ?? wanted?.credentials) === "omit") values[1] = { ...options, credentials: "same-origin" };
});
for (const name of ["Request", "Worker", "Audio", "open"]) intercept(window, name, argument(0, local));
for (const name of ["pushState", "replaceState"]) intercept(History.prototype, name, argument(2, local));
for (const name of ["write", "writeln"]) intercept(Document.prototype, name, argument(0, localMarkup));
for (const name of ["insertRule", "replace", "replaceSync"]) intercept(CSSStyleSheet.prototype, name, argument(0, localCss));
intercept(window, "FontFace", argument(1, localCss));
intercept(XMLHttpRequest.prototype, "open", argument(1, local));
intercept(Element.prototype, "setAttribute", (values) => {
  argument(1, ATTRIBUTES.get(String(values[0]).toLowerCase()) ?? ((value) => value))(values);
});

// These start to load as soon as they are told where from, and would report an error.
const LOADERS = [HTMLScriptElement, HTMLLinkElement, HTMLImageElement, HTMLSourceElement, HTMLMediaElement, HTMLIFrameElement];
for (const { prototype } of LOADERS) {
  for (const name of ["src", "href", "srcset"]) {
    const { set } = Object.getOwnPropertyDescriptor(prototype, name) ?? {};
    if (set) Object.defineProperty(prototype, name, { set(value) { set.call(this, ATTRIBUTES.get(name)(value)); } });
  }
}

// All else, such as markup that a script wrote, is put right once it is in the page.
function correct(element) {
  for (const attribute of element.attributes) {
    const value = ATTRIBUTES.get(attribute.name)?.(attribute.value) ?? attribute.value;
    if (value !== attribute.value) attribute.value = value;
  }
  for (const text of element.localName === "style" ? element.childNodes : []) {
    if (text.data && localCss(text.data) !== text.data) text.data = localCss(text.data);
  }
}

const correctAll = (root) => [root, ...root.querySelectorAll("*")].forEach(correct);
const watcher = new MutationObserver((changes) => {
  for (const { target, addedNodes } of changes) {
    if (target instanceof Element) correct(target);
    for (const node of addedNodes) if (node instanceof Element) correctAll(node);
  }
});
const watch = (root) => watcher.observe(root, { subtree: true, childList: true, attributeFilter: [...ATTRIBUTES.keys()] });

addEventListener("DOMContentLoaded", () => {
  correctAll(document.documentElement);
  watch(document);
});
Element.prototype.attachShadow = new Proxy(Element.prototype.attachShadow, {
  apply(...call) {
    const root = Reflect.apply(...call);
    watch(root);
    return root;
  },
});

// Nothing can intercept `location.href = ...`, but it can be called off.
window.navigation?.addEventListener("navigate", (event) => {
  const { url } = event.destination;
  if (!event.cancelable || event.formData || local(url) === url) return;
  event.preventDefault();
  setTimeout(() => location[event.navigationType === "replace" ? "replace" : "assign"](local(url)));
});

// A page's own import map is changed by the server, as some browsers take only one.
if (!("hasImportMap" in ourScript.dataset)) {
  const imports = Object.fromEntries(Object.entries(places).map(([origin, place]) => [`${origin}/`, `${place}/`]));
  const map = Object.assign(document.createElement("script"), { type: "importmap", nonce: ourScript.nonce });
  map.text = JSON.stringify({ imports });
  ourScript.after(map);
  map.remove();
}
