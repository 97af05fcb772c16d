// An API on loopback. An id names the shape and size of the result, and the key of the user `noisy` gets a 429.
import http from "node:http";
import { resultOf } from "./shapes.mjs";

const answers = new Map();

function answerOf(id) {
  const result = resultOf(id);
  const isText = typeof result === "string";
  return { type: isText ? "text/plain" : "application/json", body: Buffer.from(isText ? result : JSON.stringify(result)) };
}

const server = http.createServer((request, response) => {
  request.resume();
  if (request.headers.authorization?.includes("noisy")) return response.writeHead(429, { "retry-after": "3600" }).end();

  const id = new URL(request.url, "http://localhost").searchParams.get("id") ?? "";
  if (!answers.has(id)) answers.set(id, answerOf(id));
  const { type, body } = answers.get(id);
  response.writeHead(200, { "content-type": type, "content-length": body.length }).end(body);
});
server.listen(0, "127.0.0.1", () => process.send(`http://127.0.0.1:${server.address().port}`));
