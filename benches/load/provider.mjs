// An API on loopback. The id `rows-N` gives a series of N rows, and the key of the user `noisy` a 429.
import http from "node:http";

const series = new Map();

const server = http.createServer((request, response) => {
  request.resume();
  if (request.headers.authorization?.includes("noisy")) return response.writeHead(429, { "retry-after": "3600" }).end();

  const rows = Number(request.url.match(/rows-(\d+)/)?.[1] ?? 1);
  if (!series.has(rows)) series.set(rows, Buffer.from(JSON.stringify(Array(rows).fill({ t: 1700000000, v: 1 }))));
  response.writeHead(200, { "content-type": "application/json", "content-length": series.get(rows).length }).end(series.get(rows));
});
server.listen(0, "127.0.0.1", () => process.send(`http://127.0.0.1:${server.address().port}`));
