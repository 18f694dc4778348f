// Asks a Pagefind index each query of a JSON list on stdin, and prints the links of each one's first hits.
import { readFileSync } from "node:fs";

const [folder, most] = process.argv.slice(2);
globalThis.fetch = async (url) => new Response(readFileSync(`${url}`.replace(/^file:\/\/|\?.*/g, "")));
const pagefind = await import(`${folder}/pagefind.mjs`);
await pagefind.options({ basePath: `${folder}/`, baseUrl: "/" });

const answers = [];
for (const query of JSON.parse(readFileSync(0))) {
  const { results } = await pagefind.search(query);
  const pages = await Promise.all(results.slice(0, most).map((result) => result.data()));
  const links = (page) => [page, ...page.sub_results].map(({ url }) => url.replace(/\/(#|$)/, "/index.html$1").slice(1));
  answers.push(pages.map(links));
}
console.log(JSON.stringify(answers));
