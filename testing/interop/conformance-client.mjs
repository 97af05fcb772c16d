// Lets the conformance suite test `gcs` as a client: adds the suite's server, and uses all of it.
import { execFileSync, spawn } from "node:child_process";
import { mkdtempSync } from "node:fs";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { browse } from "./browse.mjs";

const { GCS, MCP_CONFORMANCE_CONTEXT } = process.env;
const home = ["--home", mkdtempSync("home-")];
const gcs = (...words) => JSON.parse(execFileSync(GCS, [...home, "--json", ...words]));
const context = JSON.parse(MCP_CONFORMANCE_CONTEXT ?? "{}");
const approve = () => gcs("list").length && gcs("approve", "*");

// Does what a person does when told that authorization is needed, and gives up as one would.
let logins = 0;
async function logIn() {
  if (++logins > 3) process.exit(1);
  const words = ["login", "suite", "--secret-store", "file", "--client-metadata-url", "https://conformance-test.local/client-metadata.json"];
  if (context.client_id) words.push("--client-id", context.client_id, "--client-secret-env", "SECRET");
  if (context.name?.includes("client-credentials")) words.push("--client-credentials");
  const login = spawn(GCS, [...home, ...words], { env: { ...process.env, SECRET: context.client_secret } });
  login.stderr.on("data", (text) => {
    console.error(`${text}`);
    for (const [url] of `${text}`.matchAll(/(?<=Sign in at )\S+/g)) browse(url);
  });
  if (await new Promise((done) => login.on("close", done))) process.exit(1);
  if (!gcs("list").length) return logIn();
}

if (gcs("add", "mcp", "suite", process.argv.at(-1), "--keep-names").status) await logIn();
approve();

const client = new Client({ name: "driver", version: "1" }, { capabilities: { elicitation: { form: {} } } });
client.setRequestHandler("elicitation/create", ({ params: { requestedSchema: { required = [] } } }) => ({
  action: "accept",
  content: Object.fromEntries(required.map((name) => [name, name === "decision" ? "allow" : true])),
}));
await client.connect(new StdioClientTransport({ command: GCS, args: [...home, "serve"], env: process.env }));

const sample = ({ properties, required = [] }) =>
  Object.fromEntries(required.map((name) => [name, properties[name].type === "string" ? "a" : 1]));
const { tools } = await client.listTools();
const dictated = context.toolCalls;
for (const call of dictated ?? tools.map(({ name, inputSchema }) => ({ name, arguments: sample(inputSchema) }))) {
  const attempt = async () => JSON.stringify((await client.callTool(call)).content);
  let answer;
  while ((answer = await attempt()).includes("gcs login")) await logIn();
  console.log(answer);
}
for (const { uri } of (await client.listResources()).resources) await client.readResource({ uri });
for (const { name } of (await client.listPrompts()).prompts) await client.getPrompt({ name });
await client.close();
