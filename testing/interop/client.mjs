// Drives the reference servers through `gcs serve` with the official TypeScript client.
import assert from "node:assert/strict";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

const [work, url, token] = process.argv.slice(2);
const transports = {
  stdio: () => new StdioClientTransport({ command: process.env.GCS, args: ["serve"], env: process.env }),
  http: () => new StreamableHTTPClientTransport(new URL(url), { requestInit: { headers: { authorization: `Bearer ${token}` } } }),
};
for (const [name, transport] of Object.entries(transports)) {
  for (const mode of ["legacy", { pin: "2026-07-28" }]) {
    const client = new Client({ name: "test", version: "1" }, { capabilities: { elicitation: { form: {} } }, versionNegotiation: { mode } });
    let asked = 0;
    client.setRequestHandler("elicitation/create", () => (asked++, { action: "accept", content: { decision: "allow" } }));
    await client.connect(transport());
    const call = async (name, args) => {
      const result = await client.callTool({ name, arguments: args });
      assert.equal(result._meta["gcs/attestation"].outcome, "completed", JSON.stringify(result));
      return JSON.stringify(result.content);
    };
    assert.ok((await client.listTools()).tools.length > 40);
    assert.match(await call("everything_get_sum", { a: 2, b: "3" }), /is 5/);
    assert.match(await call("everything_get_tiny_image", {}), /image\/png/);
    assert.match(await call("files_read_text_file", { path: `${work}/hello.txt` }), /hello/);
    assert.match(await call("git_git_status", { repo_path: work }), /hello.txt/);
    assert.equal(asked, 0);
    await call("memory_create_entities", { entities: [{ name: "tea", entityType: "drink", observations: [] }] });
    assert.equal(asked, 1);
    assert.match(await call("memory_read_graph", {}), /drink/);
    const [resource] = (await client.listResources()).resources;
    assert.ok((await client.readResource({ uri: resource.uri })).contents[0].text);
    assert.ok((await client.getPrompt({ name: "everything_prompt_simple_prompt" })).messages.length);
    assert.equal(client.getNegotiatedProtocolVersion(), mode.pin ?? "2025-11-25");
    await client.close();
    console.log(name, mode, "works");
  }
}
