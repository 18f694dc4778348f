// Makes each link lead somewhere under an app's own router. An app may fetch a page's data or code only once its link is
// clicked, so that no crawl has seen those files. If the page itself is saved, it is then loaded in the plain way. If it
// is not, the server's page about that is loaded.

const LOOKS_EVERY = 50; // ms; not every browser has an event for a change of address
const PATIENCE = 2000; // ms for which a router may do nothing
const GIVES_UP = 15000; // ms

const isRoute = (hash) => /^#[/!]/.test(hash);
const pageOf = ({ pathname, hash }) => pathname + (isRoute(hash) ? hash.split("?")[0] : "");
const explanationOf = ({ href, origin }) => `${origin}/~/missing?address=${encodeURIComponent(href.slice(origin.length))}`;
const answers = new Map();
let step = null; // the reader's latest; without one, an app that changes its address as it starts could be loaded for ever
let lackedAt = -1;

onFailure(({ isOfSite, at }) => {
  if (isOfSite) lackedAt = Math.max(lackedAt, at);
});

function isSaved(url) {
  if (!answers.has(url.href)) answers.set(url.href, fetch(explanationOf(url), { method: "HEAD" }).then(({ ok }) => ok));
  return answers.get(url.href);
}

async function follow(link, from = pageOf(location)) {
  const { at, text } = (step = { link, from, at: performance.now(), text: link && document.body.textContent });
  while (step?.at === at && performance.now() - at < GIVES_UP) {
    await new Promise((wake) => setTimeout(wake, LOOKS_EVERY));
    const hasMoved = pageOf(location) !== from;
    const to = hasMoved ? new URL(location.href) : link;
    const isStuck = () => link && performance.now() - at > PATIENCE && document.body.textContent === text;
    if (!to || !(lackedAt >= 0 || link)) continue;
    const saved = await isSaved(to);
    if (step?.at !== at || hasMoved !== (pageOf(location) !== from)) continue;
    // A file that the app asked for in advance, and did not get, may not be asked for again.
    if (saved && hasMoved && lackedAt >= 0 && !isRoute(to.hash)) return location.reload();
    if (!saved && (lackedAt >= at || isStuck())) {
      if (isRoute(to.hash)) return location[hasMoved ? "replace" : "assign"](explanationOf(to));
      return hasMoved ? location.reload() : location.assign(to);
    }
  }
}

addEventListener("click", (event) => {
  const link = event.composedPath().find((node) => node instanceof HTMLAnchorElement && node.href);
  const leads = link?.origin === location.origin && pageOf(link) !== pageOf(location);
  const staysInTab = !(event.ctrlKey || event.metaKey || event.shiftKey || link?.target === "_blank");
  follow(leads && staysInTab && !link.hasAttribute("download") ? new URL(link.href) : null);
}, true);
addEventListener("keydown", () => follow(null), true);
// A click on a link to a route causes this event too.
addEventListener("popstate", () => (step?.link?.href === location.href ? null : follow(null, step?.from)), true);
addEventListener("beforeunload", () => (step = null));
