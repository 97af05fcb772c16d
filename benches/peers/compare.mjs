// Runs gcs and its peers in alternating rounds, prints the medians and their ratios, and draws chart.svg.
import { execFile, execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { chart } from "./chart.mjs";

const [gcs, tools, ...chosen] = process.argv.slice(2);
const ROUNDS = Number(process.env.GCS_ROUNDS ?? 5);
const beside = (name) => fileURLToPath(new URL(name, import.meta.url));
const wanted = (name) => !chosen.length || chosen.includes(name);
// Not the system's temporary folder, which may be in memory, where a sync costs nothing.
const scratch = mkdtempSync(resolve(tools, "homes-"));
const upstream = spawn(process.execPath, [beside("upstream.mjs"), "3600"]);
process.on("exit", () => (upstream.kill(), rmSync(scratch, { recursive: true })));
const api = String((await once(upstream.stdout, "data"))[0]).trim();
const description = `${api}/openapi.json`;
const requests = async () => (await (await fetch(`${api}/stats`)).json()).requests;

/** The cores' ticks so far: all of them, and those that a hypervisor gave to other machines. */
function ticks() {
  const kinds = readFileSync("/proc/stat", "utf8").split(/\s+/, 9).slice(1).map(Number);
  return { all: kinds.reduce((sum, it) => sum + it), stolen: kinds[7] };
}
const atStart = ticks();

/** The command that serves a new home with one connector, all of it approved. */
function home(name, add, ...further) {
  const start = [gcs, "--home", `${scratch}/${name}`];
  for (const words of [["add", ...add], ["approve", "*"], ...further]) execFileSync(gcs, [...start.slice(1), ...words], { stdio: "pipe" });
  return [...start, "serve", "--tools", "all"];
}

async function load(options, command) {
  const before = await requests();
  const words = [beside("mcp_load.mjs"), "--timeout", "600", ...options, "--", ...command];
  const report = JSON.parse(await new Promise((done) => execFile(process.execPath, words, (_, output) => done(output))));
  if (report.error) throw new Error(`${command.join(" ")}: ${report.error}\n${report.server_log}`);
  if (!options.includes("echo") && !options.includes("echo_echo") && (await requests()) - before < report.calls) {
    throw new Error(`${command[0]} answered calls that the upstream never saw`);
  }
  return report;
}

/** For each contestant, the median of each figure. */
async function alternate(contestants) {
  const runs = Object.keys(contestants).map((name) => [name, []]);
  for (let round = 0; round < ROUNDS; round++) {
    for (const [name, reports] of runs) reports.push(await load(...contestants[name]));
  }
  const median = (reports, key) => reports.map((it) => it[key]).sort((a, b) => a - b)[reports.length >> 1];
  const figures = ["calls_per_s", "p50_us", "cpu_us_per_call", "peak_rss_mib", "startup_ms", "tools"];
  const medians = Object.fromEntries(runs.map(([name, all]) => [name, Object.fromEntries(figures.map((key) => [key, median(all, key)]))]));
  console.table(medians);
  return medians;
}

const ratios = [];
function ratio(measure, value, target) {
  const [sign, bound] = target.split(" ");
  ratios.push({ measure, value: Number(value.toPrecision(3)), target, met: sign === "≥" ? value >= bound : value <= bound });
}

const busy = (tool, args, calls = 20_000) => ["--tool", tool, "--args", args, "--expect", "item-7", "--concurrency", "32", "--warmup", "500", "--calls", `${calls}`, "--seconds", calls > 20_000 ? "500" : "5"];
const read = (tool, calls) => busy(tool, '{"id": 7}', calls);
const overHttp = ["--url", "http://127.0.0.1:{port}/mcp"];
const items = home("items", ["openapi", "items", description], ["grant", "items.create_item"], ["grant", "--from", "items", "--to", api]);
const { token } = JSON.parse(execFileSync(gcs, [...items.slice(1, 3), "--json", "token", "create"], { stdio: "pipe" }));
const ours = (calls) => [[...read("items_get_item", calls), ...overHttp, "--header", `authorization: Bearer ${token}`], [...items, "--http", "{port}"]];
const fastmcp = [`${tools}/python/bin/python`, beside("fastmcp_peer.py")];
// At its default level it logs each call, which is not what is to be measured.
const rmcp = ["env", `LD_PRELOAD=${tools}/nodelay.so`, "RMCP_OPENAPI_LOG=warn", `${tools}/bin/rmcp-openapi-server`, description, "--base-url", api, "--port", "{port}"];

const contestants = {};
if (wanted("stdio") || wanted("mutations")) contestants["gcs, stdio"] = [read("items_get_item"), items];
if (wanted("mutations")) contestants["gcs, mutations"] = [busy("items_create_item", '{"name": "item-7"}'), items];
if (wanted("http")) contestants["gcs, HTTP"] = ours();
if (wanted("stdio") || wanted("http")) contestants["rmcp-openapi-server, HTTP"] = [[...read("getItem"), ...overHttp], rmcp];
if (wanted("stdio")) contestants["FastMCP, stdio"] = [read("getItem"), [...fastmcp, description, api]];
const gateways = Object.keys(contestants).length ? await alternate(contestants) : {};
const [stdio, rust] = [gateways["gcs, stdio"], gateways["rmcp-openapi-server, HTTP"]];
if (wanted("stdio")) {
  ratio("stdio: calls a second, to FastMCP's", stdio.calls_per_s / gateways["FastMCP, stdio"].calls_per_s, "≥ 15");
  ratio("stdio: CPU a call, to rmcp-openapi-server's", stdio.cpu_us_per_call / rust.cpu_us_per_call, "≤ 0.7");
  ratio("stdio: peak MiB", stdio.peak_rss_mib, "≤ 40");
}
if (wanted("http")) ratio("HTTP: calls a second, to rmcp-openapi-server's", gateways["gcs, HTTP"].calls_per_s / rust.calls_per_s, "≥ 0.9");
if (wanted("mutations")) ratio("mutations a second, to reads", gateways["gcs, mutations"].calls_per_s / stdio.calls_per_s, "≥ 0.6");
if (wanted("steady")) {
  const [long, peer] = [await load(...ours(100_000)), await load([...read("getItem", 100_000), ...overHttp], rmcp)];
  console.table({ gcs: long, "rmcp-openapi-server": peer }, ["calls", "calls_per_s", "last_fifth_to_first", "p99_us", "peak_rss_mib"]);
  ratio("HTTP, 100,000 calls: calls a second, to rmcp-openapi-server's", long.calls_per_s / peer.calls_per_s, "≥ 0.9");
  ratio("HTTP, 100,000 calls: the last fifth's rate, to the first's", long.last_fifth_to_first, "≥ 0.9");
}
if (wanted("proxy")) {
  const echo = [process.execPath, beside("echo_mcp.mjs")];
  const call = (tool) => ["--tool", tool, "--args", '{"text": "hello"}', "--expect", "hello", "--seconds", "4"];
  const proxies = await alternate({
    gcs: [call("echo_echo"), home("echo", ["mcp", "echo", "--", ...echo])],
    FastMCP: [call("echo"), [...fastmcp, "--shared", "--proxy", ...echo]],
  });
  ratio("MCP to MCP: p50, to FastMCP's", proxies.gcs.p50_us / proxies.FastMCP.p50_us, "≤ 0.167");
}
if (wanted("startup")) {
  const github = `${tools}/github.json`;
  const starts = await alternate({
    gcs: [[], home("github", ["openapi", "github", github, "--base-url", api])],
    FastMCP: [[], [...fastmcp, github, api]],
  });
  if (starts.gcs.tools !== 1234) throw new Error(`gcs lists ${starts.gcs.tools} of GitHub's 1,234 operations`);
  ratio("start to GitHub's tool list, to FastMCP's", starts.gcs.startup_ms / starts.FastMCP.startup_ms, "≤ 0.025");
}
if (ratios.length) console.table(ratios);
const atEnd = ticks();
console.log(`Other machines took ${((100 * (atEnd.stolen - atStart.stolen)) / (atEnd.all - atStart.all)).toFixed(1)}% of the cores' time.`);
if (!chosen.length) writeFileSync(`${tools}/chart.svg`, chart(gateways));
process.exit();
