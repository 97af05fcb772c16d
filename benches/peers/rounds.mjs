// Running contestants in alternating rounds, and the ratios of their figures.
import { execFile } from "node:child_process";
import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";

const ROUNDS = Number(process.env.GCS_ROUNDS ?? 5);
const FIGURES = ["calls_per_s", "p50_us", "cpu_us_per_call", "own_mib", "peak_rss_mib", "startup_ms", "tools"];

export const beside = (name) => fileURLToPath(new URL(name, import.meta.url));
const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];

/** What the load client reports of one run of `command`. */
export async function load({ options, command }) {
  const words = [beside("mcp_load.mjs"), "--timeout", "600", ...options, "--", ...command];
  const output = await new Promise((done) => execFile(process.execPath, words, (_, output) => done(output)));

  const report = JSON.parse(output);
  if (report.error) throw new Error(`${command.join(" ")}: ${report.error}\n${report.server_log}`);
  return report;
}

/** Each contestant's reports, one for each round. It prints their medians. */
export async function alternate(contestants, run = load) {
  const reports = Object.fromEntries(Object.keys(contestants).map((name) => [name, []]));
  for (let round = 0; round < ROUNDS; round++) {
    for (const [name, contestant] of Object.entries(contestants)) reports[name].push(await run(contestant));
  }

  console.table(medians(reports));
  return reports;
}

export function medians(reports) {
  const of = (rounds) => Object.fromEntries(FIGURES.map((key) => [key, median(rounds.map((report) => report[key]))]));
  return Object.fromEntries(Object.entries(reports).map(([name, rounds]) => [name, of(rounds)]));
}

/** One row of the table: the figure `key` of each round, divided by that of `others` in the same round if given. */
export function row(measure, target, key, rounds, others) {
  const values = rounds.map((report, round) => report[key] / (others?.[round][key] ?? 1));
  const short = (value) => Number(value.toPrecision(3));
  const [sign, bound] = target.split(" ");

  const value = median(values);
  const met = sign === "≥" ? value >= bound : value <= bound;
  return { measure, median: short(value), least: short(Math.min(...values)), most: short(Math.max(...values)), target, met };
}

/** The cores' ticks so far: all of them, and those that a hypervisor gave to other machines. */
export function ticks() {
  const kinds = readFileSync("/proc/stat", "utf8").split(/\s+/, 9).slice(1).map(Number);
  return { all: kinds.reduce((sum, count) => sum + count), stolen: kinds[7] };
}
