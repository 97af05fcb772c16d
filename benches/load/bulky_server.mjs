// An MCP server whose one tool gives a result of the shape and size that its argument names.
import readline from "node:readline";
import { resultOf } from "./shapes.mjs";

const tool = { name: "get_order", inputSchema: { type: "object", properties: { id: { type: "string" } } }, annotations: { readOnlyHint: true } };

function call({ id }) {
  const result = resultOf(id);
  return typeof result === "string" ? { content: [{ type: "text", text: result }] } : { content: [], structuredContent: result };
}

for await (const line of readline.createInterface(process.stdin)) {
  const { id, method, params } = JSON.parse(line);
  const results = {
    initialize: () => ({ protocolVersion: "2025-06-18", capabilities: { tools: {} }, serverInfo: { name: "bulky", version: "1" } }),
    "tools/list": () => ({ tools: [tool] }),
    "tools/call": () => call(params.arguments),
  };
  const answer = results[method] ? { result: results[method]() } : { error: { code: -32601, message: "no such method" } };
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, ...answer }));
}
