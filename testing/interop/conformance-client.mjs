// Lets the conformance suite test `gcs` as a client: adds the suite's server, and uses all of it.
import { execFileSync } from "node:child_process";
import { mkdtempSync } from "node:fs";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

const { GCS, MCP_CONFORMANCE_CONTEXT } = process.env;
const home = ["--home", mkdtempSync("home-")];
const gcs = (...words) => JSON.parse(execFileSync(GCS, [...home, "--json", ...words]));
if (gcs("add", "mcp", "suite", process.argv.at(-1), "--keep-names").proposed.length) gcs("approve", "*");

const client = new Client({ name: "driver", version: "1" }, { capabilities: { elicitation: { form: {} } } });
client.setRequestHandler("elicitation/create", ({ params: { requestedSchema: { required = [] } } }) => ({
  action: "accept",
  content: Object.fromEntries(required.map((name) => [name, name === "decision" ? "allow" : true])),
}));
await client.connect(new StdioClientTransport({ command: GCS, args: [...home, "serve"] }));

const sample = ({ properties, required = [] }) =>
  Object.fromEntries(required.map((name) => [name, properties[name].type === "string" ? "a" : 1]));
const { tools } = await client.listTools();
const dictated = JSON.parse(MCP_CONFORMANCE_CONTEXT ?? "{}").toolCalls;
for (const call of dictated ?? tools.map(({ name, inputSchema }) => ({ name, arguments: sample(inputSchema) }))) {
  console.log(JSON.stringify((await client.callTool(call)).content));
}
for (const { uri } of (await client.listResources()).resources) await client.readResource({ uri });
for (const { name } of (await client.listPrompts()).prompts) await client.getPrompt({ name });
await client.close();
