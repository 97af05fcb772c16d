// The memory that one large result takes in a fresh server, for each kind of result and provider.
import { fileURLToPath } from "node:url";
import { Client, Home, chosen, cleanUp, start, timed } from "./harness.mjs";
import { SHAPES } from "./shapes.mjs";

const MIB = 15;
const server = fileURLToPath(new URL("bulky_server.mjs", import.meta.url));
const providers = {
  "an API": async (home) => home.addShop("shop", (await start("provider.mjs")).message),
  "an MCP server": (home) => {
    home.add("mcp", "shop", "--no-sandbox", "--", process.execPath, server);
    home.run(["grant", "--from", "shop", "--to", "connector:shop"]);
  },
};

console.log("| result | from | ms | MiB more | to its size |\n" + "| --- ".repeat(5) + "|");
for (const [shape] of chosen(SHAPES)) {
  for (const [provider, add] of Object.entries(providers)) {
    const home = new Home();
    await add(home);
    const token = home.token("owner");
    const serving = await home.serve();
    const client = await Client.open(serving.url, token);

    await client.call("shop_get_order", { id: `${shape}:0.2` });
    const before = serving.peakMib();
    const ms = await timed(() => client.call("shop_get_order", { id: `${shape}:${MIB}` }));
    const more = serving.peakMib() - before;

    console.log(`| ${[shape, provider, ms.toFixed(0), more.toFixed(0), (more / MIB).toFixed(1)].join(" | ")} |`);
    cleanUp();
  }
}
