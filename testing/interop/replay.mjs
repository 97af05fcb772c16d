// Sends recorded requests to Prism, after checking what it does not: that each query parameter is declared.
import { readFileSync } from "node:fs";

const [document, requests] = process.argv.slice(2, 4).map((path) => JSON.parse(readFileSync(path)));
const resolve = (it) => it.$ref?.slice(2).split("/").reduce((inner, name) => inner[name], document) ?? it;
for (const { method, uri, body } of requests) {
  const url = new URL(uri, `http://127.0.0.1:${process.argv[4]}`);
  const fits = (path) => url.pathname.match(`^${path.replace(/{\w+}/g, "[^/]+")}$`);
  const [, item] = Object.entries(document.paths).find(([path, item]) => fits(path) && item[method.toLowerCase()]);
  const declared = [item.parameters, item[method.toLowerCase()].parameters].flat().filter(Boolean).map((it) => resolve(it).name);
  const unknown = [...url.searchParams.keys()].filter((name) => !declared.includes(name));
  if (unknown.length) throw new Error(`${uri} has ${unknown}`);
  const headers = { authorization: "Bearer a", ...(body && { "content-type": "application/json" }) };
  await (await fetch(url, { method, headers, body: body || undefined })).text();
}
