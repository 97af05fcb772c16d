// Runs gcs, its last release and its peers in alternating rounds, prints their ratios, and draws chart.svg.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { resolve } from "node:path";
import { chart } from "./chart.mjs";
import { alternate, beside, load, medians, row, ticks } from "./rounds.mjs";

const [gcs, tools, ...chosen] = process.argv.slice(2);
const released = `${tools}/released/bin/gcs`;
const wanted = (name) => !chosen.length || chosen.includes(name);

// Not the system's temporary folder, which may be in memory, where a sync costs nothing.
const scratch = mkdtempSync(resolve(tools, "homes-"));
const upstream = spawn(process.execPath, [beside("upstream.mjs"), "3600"]);
process.on("exit", () => (upstream.kill(), rmSync(scratch, { recursive: true })));
const api = String((await once(upstream.stdout, "data"))[0]).trim();
const description = `${api}/openapi.json`;

/** A new home with one connector, all of it approved. */
function home(program, name, add, ...further) {
  const run = (...words) => execFileSync(program, ["--home", `${scratch}/${name}`, ...words], { stdio: "pipe" });
  for (const words of [["add", ...add], ["approve", "*"], ...further]) run(...words);
  return { run, serve: [program, "--home", `${scratch}/${name}`, "serve", "--tools", "all"] };
}

/** Like `load`, but fails unless every call reached the upstream. */
async function loadUpstream(contestant) {
  const requests = async () => (await (await fetch(`${api}/stats`)).json()).requests;
  const before = await requests();

  const report = await load(contestant);
  if ((await requests()) - before < report.calls) throw new Error(`${contestant.command[0]} answered calls that the upstream never saw`);
  return report;
}

const calling = (tool, args, expected) => ["--tool", tool, "--args", args, "--expect", expected];
const busy = (calls, seconds) => ["--concurrency", "32", "--warmup", "500", "--calls", `${calls}`, "--seconds", `${seconds}`];
const [brief, long] = [busy(40_000, 5), busy(100_000, 500)];
const reading = (tool, pace) => [...calling(tool, '{"id": 7}', "item-7"), ...pace];
const overHttp = ["--url", "http://127.0.0.1:{port}/mcp"];

const addItems = ["openapi", "items", description];
const letFlow = ["grant", "--from", "items", "--to", api];
const counted = `${scratch}/counted.toml`;
writeFileSync(counted, 'purpose = "Create items"\n[[allow]]\ncapability = "items.create_item"\ncalls = 100000000\n');
const items = home(gcs, "items", addItems, letFlow, ["mandate", "create", counted]);
const { token } = JSON.parse(items.run("--json", "token", "create"));

const fastmcp = [`${tools}/python/bin/python`, beside("fastmcp_peer.py")];
const ours = (pace) => ({
  options: [...reading("items_get_item", pace), ...overHttp, "--header", `authorization: Bearer ${token}`],
  command: [...items.serve, "--http", "{port}"],
});
// At its default level it logs each call, which is not what is to be measured.
const rmcp = (pace) => ({
  options: [...reading("getItem", pace), ...overHttp],
  command: ["env", `LD_PRELOAD=${tools}/nodelay.so`, "RMCP_OPENAPI_LOG=warn", `${tools}/bin/rmcp-openapi-server`, description, "--base-url", api, "--port", "{port}"],
});

const rows = [];
const atStart = ticks();

if (wanted("stdio")) {
  const reports = await alternate({
    "gcs, stdio": { options: reading("items_get_item", brief), command: items.serve },
    "gcs, mutations": { options: [...calling("items_create_item", '{"name": "item-7"}', "item-7"), ...brief], command: items.serve },
    "gcs, HTTP": ours(brief),
    "gcs 0.1.0, stdio": { options: reading("items_get_item", brief), command: home(released, "released", addItems, letFlow).serve },
    "rmcp-openapi-server, HTTP": rmcp(brief),
    "FastMCP, stdio": { options: reading("getItem", brief), command: [...fastmcp, description, api] },
  }, loadUpstream);
  writeFileSync(`${tools}/chart.svg`, chart(medians(reports)));

  const stdio = reports["gcs, stdio"];
  rows.push(
    row("stdio: calls a second, to FastMCP's", "≥ 25", "calls_per_s", stdio, reports["FastMCP, stdio"]),
    row("stdio: calls a second, to those of 0.1.0", "≥ 1.25", "calls_per_s", stdio, reports["gcs 0.1.0, stdio"]),
    row("stdio: CPU a call, to rmcp-openapi-server's", "≤ 0.6", "cpu_us_per_call", stdio, reports["rmcp-openapi-server, HTTP"]),
    row("stdio: the server's own MiB", "≤ 20", "own_mib", stdio),
    row("mutations a second under a counted mandate, to reads", "≥ 0.6", "calls_per_s", reports["gcs, mutations"], stdio),
  );
}

if (wanted("http")) {
  const reports = await alternate({ gcs: ours(long), peer: rmcp(long) }, loadUpstream);
  rows.push(
    row("HTTP, 100,000 calls: calls a second, to rmcp-openapi-server's", "≥ 1", "calls_per_s", reports.gcs, reports.peer),
    row("HTTP, 100,000 calls: the last fifth's rate, to the first's", "≥ 0.95", "last_fifth_to_first", reports.gcs),
  );
}

const echo = [process.execPath, beside("echo_mcp.mjs")];
const echoing = (tool) => [...calling(tool, '{"text": "hello"}', "hello"), "--calls", "5000", "--seconds", "4"];

if (wanted("proxy")) {
  const reports = await alternate({
    gcs: { options: echoing("echo_echo"), command: home(gcs, "echo", ["mcp", "echo", "--", ...echo]).serve },
    "gcs 0.1.0": { options: echoing("echo_echo"), command: home(released, "released-echo", ["mcp", "echo", "--", ...echo]).serve },
    FastMCP: { options: echoing("echo"), command: [...fastmcp, "--shared", "--proxy", ...echo] },
  });
  rows.push(row("MCP to MCP: p50, to FastMCP's", "≤ 0.2", "p50_us", reports.gcs, reports.FastMCP));
}

if (wanted("sandbox")) {
  const fetching = (name, destination, ...flags) => ({
    options: echoing("echo_echo"),
    command: home(gcs, name, ["mcp", "echo", ...flags, "--", ...echo, `${api}/items/7`], ["grant", "--from", "echo", "--to", destination]).serve,
  });
  const reports = await alternate({
    tunnel: fetching("tunnel", api.replace("http", "tcp"), "--allow-host", new URL(api).host),
    requests: fetching("requests", api, "--allow-host", api),
    unconfined: fetching("unconfined", "connector:echo", "--no-sandbox"),
  }, loadUpstream);
  rows.push(
    row("sandboxed, through a tunnel: p50, to an unconfined program's", "≤ 1.3", "p50_us", reports.tunnel, reports.unconfined),
    row("sandboxed, each request read: p50, to an unconfined program's", "≤ 1.3", "p50_us", reports.requests, reports.unconfined),
  );
}

if (wanted("startup")) {
  const github = `${tools}/github.json`;
  const reports = await alternate({
    gcs: { options: [], command: home(gcs, "github", ["openapi", "github", github, "--base-url", api]).serve },
    FastMCP: { options: [], command: [...fastmcp, github, api] },
  });
  // It lists a few tools of its own besides.
  if (reports.gcs[0].tools < 1234) throw new Error(`gcs lists ${reports.gcs[0].tools} of GitHub's 1,234 operations`);
  rows.push(row("start to GitHub's tool list, to FastMCP's", "≤ 0.025", "startup_ms", reports.gcs, reports.FastMCP));
}

if (rows.length) console.table(rows);
const atEnd = ticks();
console.log(`Other machines took ${((100 * (atEnd.stolen - atStart.stolen)) / (atEnd.all - atStart.all)).toFixed(1)}% of the cores' time.`);
process.exit();
