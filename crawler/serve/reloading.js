// Added to each page that has scripts. An app that routes by itself fetches a page's data or code only once its link is
// clicked, so no crawl has seen those files. The page itself is saved, though, and so it is loaded in the plain way.
(() => {
  document.currentScript.remove(); // an app may compare the markup with what it expects
  let lastTried = location.pathname;
  let isLacking = false;
  let wasUsed = false; // or an app that changes its address as it starts could be loaded again for ever

  for (const type of ["click", "keydown", "popstate"]) addEventListener(type, () => { wasUsed = true; }, true);

  async function reloadIfMoved() {
    if (!wasUsed || location.pathname === lastTried) return;
    const path = lastTried = location.pathname;
    const {ok} = await fetch(path, {method: "HEAD"});
    if (ok && location.pathname === path) location.reload();
  }

  new PerformanceObserver((requests) => {
    const lacks = ({serverTiming}) => serverTiming.some(({name}) => name === "lacking");
    if (isLacking || !requests.getEntries().some(lacks)) return;
    isLacking = true;
    setInterval(reloadIfMoved, 50); // not every browser has an event for a change of address
  }).observe({type: "resource", buffered: true});
})();
