// A site's router fetches the page of a link that was clicked, and changes the address. No page on disk may do either,
// so the link is then opened in the plain way.
if (location.protocol === "file:") {
  let clicked = "";
  const page = (address) => new URL(address?.url ?? address, location).href.split(/[?#]/)[0];
  addEventListener("click", (event) => (clicked = event.target.closest?.("a[href]")?.href ?? ""), true);
  for (const [owner, name, place] of [[window, "fetch", 0], [XMLHttpRequest.prototype, "open", 1], [History.prototype, "pushState", 2]]) {
    const original = owner[name];
    owner[name] = function (...values) {
      if (clicked && page(clicked) !== page(location) && page(values[place]) === page(clicked)) location.assign(clicked);
      return original.apply(this, values);
    };
  }
}
document.currentScript.remove();
