// The start of the one script that the server adds to a page. own_pages.py joins the other files to it.

const ourScript = document.currentScript;
queueMicrotask(() => ourScript.remove()); // an app may compare the markup with what it expects

// Tells `listener` of each request of a script's that the copy could not answer.
function onFailure(listener) {
  new PerformanceObserver((requests) => {
    for (const { serverTiming, startTime } of requests.getEntries()) {
      const says = (word) => serverTiming.some(({ name }) => name === word);
      if (says("lacking") || says("refused")) listener({ isOfSite: says("lacking"), at: startTime });
    }
  }).observe({ type: "resource", buffered: true });
  addEventListener("securitypolicyviolation", ({ effectiveDirective, timeStamp }) => {
    if (["connect-src", "form-action"].includes(effectiveDirective)) listener({ isOfSite: false, at: timeStamp });
  });
}
