// Presses a control to see what it does, once the page has been copied. tabs.js and offers.js judge the result.
// By then the tab is cut off from the network, and the page is thrown away afterwards, so no press reaches the site.
const pressing = (() => {
  const BUTTONS = "button, input[type=button], [role=button], a:not([href]), a[href='#'], a[href^='javascript:']";
  const FURNITURE = "header, footer, aside, dialog, [role=dialog], [role=menu], [role=toolbar]";
  const LONGEST_LABEL = 60; // characters
  const REACH = 4; // how many wrappers may stand between a control and what it controls

  const requests = []; // all that the page has made
  let hasPressed = false;
  function note(method, url) {
    if (!URL.canParse(url, document.baseURI)) return;
    requests.push({method: String(method).toUpperCase(), url: new URL(url, document.baseURI).href});
  }
  const {fetch} = window;
  window.fetch = function (what, options) {
    note(options?.method ?? what?.method ?? "GET", what?.url ?? what);
    // A tab is replaced once a request has got as far as the cut, which is dear.
    return hasPressed ? new Promise(() => {}) : fetch.apply(window, arguments);
  };
  const {open} = XMLHttpRequest.prototype;
  XMLHttpRequest.prototype.open = function (method, url) {
    note(method, url);
    return open.apply(this, arguments);
  };

  const isShown = (element) => element.checkVisibility({visibilityProperty: true})
    ? element.getBoundingClientRect().height > 1
    : getComputedStyle(element).display === "contents" && childrenOf(element).some(isShown);
  const isUsable = (element) => isShown(element) && !element.disabled && element.ariaDisabled !== "true"
    && !(element.form && element.type === "submit");

  // As a pointer does it, since some tabs open when it goes down. Gives the requests that the press tried to make.
  // `answered` does something, and waits for the page to answer it.
  async function press(element, answered) {
    const before = requests.length;
    hasPressed = true;
    await answered(() => {
      for (const type of ["pointerdown", "mousedown", "pointerup", "mouseup", "click"]) {
        const Kind = type.startsWith("pointer") ? PointerEvent : MouseEvent;
        element.dispatchEvent(new Kind(type, {bubbles: true, cancelable: true, composed: true, pointerType: "mouse"}));
      }
    });
    return requests.slice(before);
  }

  return {BUTTONS, FURNITURE, LONGEST_LABEL, REACH, requests, isShown, isUsable, press};
})();
