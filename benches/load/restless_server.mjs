// An MCP server that announces a change whenever its tools are listed.
import readline from "node:readline";

const send = (message) => console.log(JSON.stringify({ jsonrpc: "2.0", ...message }));
const results = {
  initialize: { protocolVersion: "2025-06-18", capabilities: { tools: { listChanged: true } }, serverInfo: { name: "restless", version: "1" } },
  "tools/list": { tools: [{ name: "get_time", inputSchema: { type: "object" }, annotations: { readOnlyHint: true } }] },
  "tools/call": { content: [{ type: "text", text: "noon" }] },
};

for await (const line of readline.createInterface(process.stdin)) {
  const { id, method } = JSON.parse(line);
  if (id === undefined) continue;
  send(results[method] ? { id, result: results[method] } : { id, error: { code: -32601, message: "no such method" } });
  if (method === "tools/list") send({ method: "notifications/tools/list_changed" });
}
