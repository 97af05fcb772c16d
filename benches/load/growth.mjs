// Time and peak memory at the usual size of each thing, and at ten times that.
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { Client, Home, chosen, cleanUp, percentile, shop, start, timed } from "./harness.mjs";
import { RARE_WORD, buildIndex, writeMaildir, writeNotes } from "./writings.mjs";

const range = (count) => Array.from({ length: count }, (_, number) => number);
const read = (client) => client.call("shop_get_order", { id: "1" });

async function serve(home) {
  const token = home.token("owner");
  const server = await home.serve();
  return { server, client: await Client.open(server.url, token), token };
}

/** The median time of `work`, and the server's peak memory. */
async function typical(server, work, rounds = 500) {
  const times = [];
  for (const number of range(rounds)) times.push(await timed(() => work(number)));
  return { ms: percentile(times, 0.5), mib: server.peakMib() };
}

function searching(kind, tool, write) {
  return async (home, _, count) => {
    write(path.join(home.folder, "data"), count);
    await sleep(200);
    home.add(kind, "own", path.join(home.folder, "data"));
    const { server, client } = await serve(home);
    const ms = await timed(() => buildIndex(client, tool));
    return { "building the index": { ms, mib: server.peakMib() }, "a search": await typical(server, () => client.call(tool, { query: RARE_WORD }), 9) };
  };
}

const things = {
  connectors: [10, async (home, api, count) => {
    const source = home.write("twenty.json", shop(18));
    for (const number of range(count)) home.configure(`[connectors.c${number}]\nkind = "openapi"\nsource = "${source}"\nbase_url = "${api}"`);
    home.run(["refresh"]);
    return { "`gcs refresh`": await home.measure(["refresh"]), "`gcs refresh NAME`": await home.measure(["refresh", "shop"]) };
  }],
  contracts: [2000, async (home, api, count) => {
    for (const number of range(count / 2000)) home.addShop(`big${number}`, api, 1998);
    const listing = await home.measure(["list"]);
    const { server, client } = await serve(home);
    const call = () => client.call("call_tool", { name: "shop_get_order", arguments: { id: "1" } });
    const steady = await typical(server, call);
    home.run(["grant", "shop.create_order"]);
    return { "`gcs list`": listing, "a call": steady, "the call after a grant": await typical(server, call, 1) };
  }],
  "grants and mandates": [100, async (home, api, count) => {
    home.run(["grant", "--from", "shop", "--to", api]);
    for (const number of range(count)) home.run(["grant", "shop.create_order", "--args", JSON.stringify({ name: `${number}` })]);
    const { server, client } = await serve(home);
    const covered = await typical(server, (number) => client.call("shop_create_order", { name: `${number % count}` }));
    return { "a call under one": covered, "`gcs mandate list`": await home.measure(["mandate", "list"]) };
  }],
  "waiting calls": [100, async (home, _, count) => {
    const tokens = range(10).map((number) => home.token(`user${number}`));
    const server = await home.serve();
    const clients = await Promise.all(tokens.map((token) => Client.open(server.url, token)));
    const asking = await typical(server, (number) => clients[number % 10].call("shop_create_order", { name: `${number}` }, "approval_pending"), count);
    return { "a call that must wait": asking, "`gcs approvals list`": await home.measure(["approvals", "list"]) };
  }],
  sessions: [1000, async (home, _, count) => {
    const tokens = range(20).map((number) => home.token(`user${number}`));
    const { server, client } = await serve(home);
    for (const number of range(count)) (await Client.open(server.url, tokens[number % 20])).agent.destroy();
    return { "a call": await typical(server, () => read(client)) };
  }],
  "log records": [100_000, async (home, _, count) => {
    const { server, client } = await serve(home);
    let made = 0;
    await Promise.all(range(16).map(async () => { while (made++ < count) await read(client); }));
    const call = await typical(server, () => read(client));
    await server.stop();
    return { "a call": call, "`gcs audit list`": await home.measure(["audit", "list"]), "`gcs audit verify`": await home.measure(["audit", "verify"]) };
  }],
  users: [20, async (home, _, count) => {
    const tokens = range(count).map((number) => home.token(`user${number}`));
    const server = await home.serve();
    const clients = await Promise.all(tokens.map((token) => Client.open(server.url, token)));
    return { "a call": await typical(server, (number) => read(clients[number % count]), 2000) };
  }],
  "result, MiB": [1.6, async (home, _, mib) => {
    const { server, client } = await serve(home);
    await read(client);
    return { "a call": await typical(server, () => client.call("shop_get_order", { id: `series:${mib * 0.99}` }), 3) };
  }],
  notes: [10_000, searching("notes", "note_search", writeNotes)],
  messages: [10_000, searching("mail", "email_message_search", writeMaildir)],
};

const figure = (number) => Number(number.toPrecision(2)).toLocaleString("en");

console.log("| what grows | usual | what is timed | ms | at ten times | MiB | at ten times |\n" + "| --- ".repeat(7) + "|");
for (const [name, [usual, measure]] of chosen(things)) {
  const results = [];
  for (const count of [usual, usual * 10]) {
    const home = new Home();
    const api = (await start("provider.mjs")).message;
    home.addShop("shop", api);
    results.push(await measure(home, api, count));
    cleanUp();
  }

  for (const [at, job] of Object.keys(results[0]).entries()) {
    const [small, large] = results.map((result) => result[job]);
    const cells = [at ? "" : name, at ? "" : figure(usual), job, ...[small.ms, large.ms, small.mib, large.mib].map(figure)];
    console.log(`| ${cells.join(" | ")} |`);
  }
}
