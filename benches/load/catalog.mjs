// Searching the catalog through `gcs serve`, by words and with the model: how well, and how fast.
import fs from "node:fs";
import path from "node:path";
import { Client, Home, chosen, cleanUp, percentile, timed } from "./harness.mjs";

const folder = path.join(process.env.GCS_CORPUS ?? "../shared/corpus", "search/metatool");
const read = (name) => fs.readFileSync(path.join(folder, name), "utf8");
const described = Object.entries(JSON.parse(read("plugin_des.json")));
const rows = [...read("all_clean_data.csv").matchAll(/(?:"((?:[^"]|"")*)"|([^,\n]*)),([^,\r\n]+)\r?\n/g)].slice(1);
const queries = rows.map(([, quoted, plain, tool]) => ({ query: quoted?.replaceAll('""', '"') ?? plain, tool }));
const comparable = (name) => name.toLowerCase().replace(/[^a-z0-9]/g, "");

function addTools(home, connector, tools) {
  const paths = Object.fromEntries(tools.map(([operationId, description], at) => [`/${at}`, { get: { operationId, description } }]));
  const api = { openapi: "3.0.3", info: { title: "Tools", version: "1" }, paths };
  home.add("openapi", connector, home.write(`${connector}.json`, api), "--base-url", "http://127.0.0.1:9");
}

/** Runs `measure` without the model, and then with it. */
async function bothWays(home, measure) {
  const token = home.token("owner");
  for (const way of ["by words", "with the model"]) {
    const from = process.env.GCS_MODEL ? ["--from", process.env.GCS_MODEL] : [];
    const indexing = way === "by words" ? 0 : await timed(() => home.run(["embedder", "fetch", ...from]));

    const server = await home.serve();
    const client = await Client.open(server.url, token);
    const search = async (query) => JSON.parse((await client.try("search_tools", { query, limit: 5 })).result.content[0].text).tools;
    console.log(`${way}: ${await measure(search)}; indexed in ${(indexing / 1000).toFixed(0)} s; ${server.peakMib().toFixed(0)} MiB`);
    await server.stop();
  }
}

const measures = {
  async speed(home) {
    for (let connector = 0; connector < 10; connector++) {
      const tool = (_, at) => [`${described[at % described.length][0]}${at}`, described[at % described.length][1]];
      addTools(home, `tool${connector}`, Array.from({ length: 1000 }, tool));
    }
    await bothWays(home, async (search) => {
      const first = await timed(() => search("weather"));
      const times = [];
      for (const { query } of queries.filter((_, at) => at % 40 === 0)) times.push(await timed(() => search(query)));
      const [median, slow] = [0.5, 0.99].map((share) => percentile(times, share).toFixed(1));
      return `10,000 contracts, first search ${first.toFixed(0)} ms, p50 ${median} ms, p99 ${slow} ms`;
    });
  },

  async recall(home) {
    addTools(home, "tool", described);
    await bothWays(home, async (search) => {
      const places = [];
      for (const { query, tool } of queries) {
        places.push((await search(query)).findIndex(({ name }) => comparable(name) === comparable(`tool${tool}`)));
      }
      const share = (isHit) => (places.filter(isHit).length / places.length).toFixed(3);
      return `${places.length} queries, first ${share((place) => place === 0)}, among five ${share((place) => place >= 0)}`;
    });
  },
};

for (const [, measure] of chosen(measures)) {
  await measure(new Home());
  cleanUp();
}
