// Makes the copy of a page that is saved: its markup, with what only the browser knows written into it.
// read/shown.py describes the marks and reads them. The page itself is left as it is.
const record = (() => {
  const MOST_ADOPTED = 4e6; // characters; a sheet is written out again for each shadow root that shares it
  const LONGEST_LABEL = 200; // characters
  const LONG_TEXT = 400; // characters; so much is not put in a page for nobody to read
  const CONTROLS = "button, summary, label, select, [role=button], [aria-expanded], [onclick], a[href^='#']";
  // In a document with no window nothing loads or runs.
  const inert = document.implementation.createHTMLDocument("");

  const shadowRoots = new Map(); // by host, as a closed one cannot be asked for
  const shadowOf = (element) => element.shadowRoot ?? shadowRoots.get(element);
  const clickable = new WeakSet(); // what listens for clicks

  const rulesOf = (sheet) => Array.from(sheet.cssRules, (rule) => rule.cssText).join("\n").replaceAll("</", "<\\/");
  let adopted = 0;

  // Adopted sheets come after all others.
  function addAdoptedStyles(root, place) {
    const styles = [...root.adoptedStyleSheets].filter((sheet) => !sheet.disabled && adopted < MOST_ADOPTED).map((sheet) => {
      const style = Object.assign(inert.createElement("style"), {textContent: rulesOf(sheet)});
      if (sheet.media.length) style.media = sheet.media.mediaText;
      adopted += style.textContent.length;
      return style;
    });
    if (styles.length) place(...styles);
  }

  // The copy of an element, with its shadow roots. `twins` gains the copy of each element in it.
  function copyOf(original, twins = new Map()) {
    const copy = inert.importNode(original, true);
    const copies = [copy, ...copy.querySelectorAll("*")];
    [original, ...original.querySelectorAll("*")].forEach((element, place) => {
      const twin = copies[place];
      twins.set(element, twin);
      // Style libraries add their rules to the sheet of an empty element.
      if (element.localName === "style" && !element.firstChild && element.sheet) twin.textContent = rulesOf(element.sheet);
      const root = shadowOf(element);
      if (!root) return;
      const template = inert.createElement("template");
      template.setAttribute("shadowrootmode", root.mode);
      for (const child of root.childNodes) {
        template.content.append(child instanceof Element ? copyOf(child, twins) : child.cloneNode());
      }
      addAdoptedStyles(root, (...styles) => template.content.append(...styles));
      twin.prepend(template);
    });
    return copy;
  }

  const isClicked = (element) => element.matches(CONTROLS) || clickable.has(element)
    || (!element.closest("a[href]") && getComputedStyle(element).cursor === "pointer");

  // Whether it is a control, or has little in it but one.
  function isControl(element) {
    const length = textOf(element).length;
    return element.checkVisibility() && length < LONGEST_LABEL
      && [element, ...element.querySelectorAll("*")].some((each) => 2 * textOf(each).length >= length && isClicked(each));
  }

  // Whether something to click stands right before it, as a question does above its answer, or right after it.
  function hasOpener(element) {
    const next = element.nextElementSibling;
    if (next?.matches(CONTROLS) && isControl(next)) return true;
    const before = element.previousElementSibling ?? element.parentElement?.previousElementSibling;
    return Boolean(before) && (before.matches("dt, h2, h3, h4, h5, h6") || isControl(before));
  }

  // The ids that controls name, in whichever attribute.
  function namedIds() {
    const values = [...document.querySelectorAll(`${CONTROLS}, option, [aria-controls]`)].flatMap(
      (control) => [...control.attributes].filter(({name}) => name !== "id" && name !== "class").map(({value}) => value));
    return new Set(values.flatMap((value) => value.split(/[\s#'",()]+/)).filter(Boolean));
  }

  // Of an element's children: the kinds that are shown, and how much text the others have.
  const families = new Map();
  function familyIn(parent) {
    if (!families.has(parent)) {
      const family = {kindsShown: new Set(), hiddenLength: 0};
      for (const child of childrenOf(parent)) {
        if (child.matches("script, style, noscript")) continue;
        if (child.offsetHeight > 1) family.kindsShown.add(kindOf(child));
        else family.hiddenLength += textOf(child).length;
      }
      families.set(parent, family);
    }
    return families.get(parent);
  }

  // For an element that takes up no room: "no", "folded", or nothing if that is in doubt.
  function verdictOn(element, style, isNamed) {
    const text = textOf(element);
    if (element.matches("main, h1, td, th, [role=tabpanel]") || element.querySelector("main, math")) return "";
    const shown = [element.previousElementSibling, element.nextElementSibling].filter((each) => each?.checkVisibility());
    if (shown.some((each) => textOf(each) === text)) return "no"; // the same again, for another screen or theme
    const isInFlow = style.position !== "absolute" && style.position !== "fixed";
    if (isInFlow && (isNamed(element.id) || hasOpener(element))) return "folded";
    // One of a series, such as a slide, or a row that is yet to be let in. Some pages hide all below the fold at first.
    const {kindsShown, hiddenLength} = familyIn(element.parentNode);
    const isInSeries = element.matches("li, tr") || (element.className && kindsShown.has(kindOf(element)));
    const isLong = (isInFlow ? hiddenLength : text.length) > LONG_TEXT;
    const mayBeRead = isInSeries || isLong || isNamed(element.id) || element.matches("pre, :has(pre)");
    return mayBeRead ? "" : "no";
  }

  function markUnshown(twins) {
    let ids;
    const isNamed = (id) => Boolean(id) && (ids ??= namedIds()).has(id);
    // A page that hides all it has is waiting for something that did not come.
    const pending = document.body?.checkVisibility() && document.body.innerText.trim() ? childrenOf(document.body) : [];
    for (let element; (element = pending.pop());) {
      if (!(element instanceof HTMLElement) || element.matches("script, style, template, noscript, select")) continue;
      if (element.offsetHeight <= 1 && element.textContent.trim()) {
        const style = getComputedStyle(element);
        if (style.display === "none" || (element.checkVisibility() && /hidden|clip/.test(style.overflowY))) {
          const verdict = verdictOn(element, style, isNamed);
          if (verdict) twins.get(element)?.setAttribute("data-crawler-shown", verdict);
          continue;
        }
      }
      if (element.matches("pre, details:not([open])")) continue;
      for (const child of [element, shadowOf(element)].filter(Boolean).flatMap(childrenOf)) pending.push(child);
    }
  }

  // The copy of the whole page, as the copy of each of its elements.
  function take() {
    const twins = new Map();
    if (!document.documentElement) return twins;
    adopted = 0;
    const root = copyOf(document.documentElement, twins);
    const head = twins.get(document.head) ?? root;
    const owners = Array.from(document.styleSheets, (sheet) => sheet.ownerNode);
    const lastSheet = twins.get(owners.findLast((owner) => owner instanceof HTMLElement));
    addAdoptedStyles(document, (...styles) => lastSheet ? lastSheet.after(...styles) : head.append(...styles));
    unlessItFails(() => markUnshown(twins));
    unlessItFails(() => lists.restore(twins));
    // After pushState, relative links start from an address that the page was not served at.
    const served = performance.getEntriesByType("navigation")[0]?.name ?? location.href;
    if (!root.querySelector("base[href]") && new URL(".", served).href !== new URL(".", location.href).href) {
      head.prepend(Object.assign(inert.createElement("base"), {href: location.pathname}));
    }
    // The copy is in UTF-8, whatever the page was served in.
    for (const meta of root.querySelectorAll("meta[charset], meta[http-equiv=content-type i]")) {
      if (meta.hasAttribute("charset")) meta.setAttribute("charset", "utf-8");
      else meta.content = "text/html; charset=utf-8";
    }
    return twins;
  }

  function markupOf(twins) {
    // Where scripts run, a <noscript> holds its markup as text, which the copy's document would escape.
    const token = `noscript-${Math.random()}`;
    const texts = [...twins].filter(([element]) => element.localName === "noscript" && !element.firstElementChild)
      .map(([element, twin], number) => (twin.textContent = `${token}-${number};`, element.textContent));
    const html = (twins.values().next().value?.outerHTML ?? "")
      .replace(new RegExp(`${token}-(\\d+);`, "g"), (_, number) => texts[number]);
    const doctype = document.doctype ? new XMLSerializer().serializeToString(document.doctype) : "";
    return (doctype + html).toWellFormed();
  }

  return {shadowRoots, clickable, copyOf, take, markupOf};
})();
