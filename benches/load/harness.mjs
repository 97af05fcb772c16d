// A scratch home, `gcs serve --http` on it, and a small MCP client.
import { execFileSync, fork, spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import http from "node:http";
import os from "node:os";
import path from "node:path";
import readline from "node:readline";

const children = new Set();
const folders = new Set();
process.on("exit", cleanUp);

export function cleanUp() {
  for (const child of children) child.kill("SIGKILL");
  for (const folder of folders) fs.rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
  children.clear();
  folders.clear();
}

/** The entries of `rows` that the command line names, or all. */
export function chosen(rows) {
  const names = process.argv.slice(2);
  return Object.entries(rows).filter(([name]) => !names.length || names.some((part) => name.includes(part)));
}

/** Starts one of this folder's scripts, and waits for its first message. */
export async function start(script, ...words) {
  const child = fork(new URL(script, import.meta.url), words);
  children.add(child);
  const [message] = await once(child, "message");
  return { child, message };
}

export async function timed(work) {
  const began = performance.now();
  await work();
  return performance.now() - began;
}

export function percentile(values, share) {
  return values.toSorted((one, other) => one - other)[Math.min(values.length - 1, Math.floor(values.length * share))];
}

export class Home {
  constructor(folder) {
    this.folder = folder ?? fs.mkdtempSync(path.join(os.tmpdir(), "gcs-load-"));
    if (!folder) folders.add(this.folder);
    this.env = { ...process.env, GCS_HOME: path.join(this.folder, "home"), GCS_SECRET_STORE: "file", USER: "owner" };
  }

  write(name, content) {
    const file = path.join(this.folder, name);
    fs.mkdirSync(path.dirname(file), { recursive: true });
    fs.writeFileSync(file, typeof content === "string" ? content : JSON.stringify(content));
    return file;
  }

  configure(text) {
    fs.mkdirSync(this.env.GCS_HOME, { recursive: true });
    fs.appendFileSync(path.join(this.env.GCS_HOME, "gcs.toml"), `\n${text}\n`);
  }

  run(words, input = "") {
    const options = { env: this.env, input, stdio: "pipe", maxBuffer: 1 << 30 };
    return JSON.parse(execFileSync(process.env.GCS_BIN, ["--json", ...words], options));
  }

  /** Milliseconds and peak MiB of one command. */
  async measure(words) {
    const began = performance.now();
    const child = spawn(process.env.GCS_BIN, words, { env: this.env, stdio: "ignore" });
    let mib = 0;
    const watching = setInterval(() => (mib = Math.max(mib, peakMib(child.pid))), 2);
    const [code] = await once(child, "exit");
    clearInterval(watching);
    if (code !== 0) throw new Error(`gcs ${words.join(" ")} failed`);
    return { ms: performance.now() - began, mib };
  }

  add(...words) {
    this.run(["add", ...words]);
    this.run(["approve", `*@${words[1]}`]);
  }

  /** An API with `count` further reads, besides `get_order` and `create_order`. */
  addShop(name, url, count = 0, ...options) {
    this.add("openapi", name, this.write(`${name}.json`, shop(count)), "--base-url", url, ...options);
  }

  token(user) {
    return this.run(["token", "create", user]).token;
  }

  async serve(...options) {
    const words = ["--json", "serve", "--http", "0", "--approval-wait", "0", "--model", "local", ...options];
    const child = spawn(process.env.GCS_BIN, words, { env: this.env, stdio: ["ignore", "pipe", "ignore"] });
    children.add(child);
    const [line] = await once(readline.createInterface(child.stdout), "line");
    const stop = () => (child.kill(), once(child, "exit"));
    return { url: JSON.parse(line).url, peakMib: () => peakMib(child.pid), stop };
  }
}

function peakMib(pid) {
  try {
    return Number(fs.readFileSync(`/proc/${pid}/status`, "utf8").match(/VmHWM:\s*(\d+)/)[1]) / 1024;
  } catch {
    return 0;
  }
}

export function shop(count) {
  const read = (operationId) => ({ get: { operationId, parameters: [{ name: "id", in: "query", schema: { type: "string" } }] } });
  const properties = { name: { type: "string" }, password: { type: "string", pattern: "(?=.*[A-Z])(?=.*\\d).{8,}" } };
  const requestBody = { content: { "application/json": { schema: { type: "object", properties } } } };
  const paths = { "/order": { ...read("getOrder"), post: { operationId: "createOrder", requestBody } } };
  for (let number = 0; number < count; number++) paths[`/things${number}`] = read(`getThing${number}`);
  return { openapi: "3.0.3", info: { title: "Shop", version: "1" }, paths };
}

export class Client {
  static async open(url, token) {
    const client = new Client();
    client.url = url;
    client.agent = new http.Agent({ keepAlive: true });
    client.headers = { "content-type": "application/json", accept: "application/json, text/event-stream", authorization: `Bearer ${token}` };
    await client.request("initialize", { protocolVersion: "2025-06-18", capabilities: {}, clientInfo: { name: "load", version: "1" } });
    await client.post(JSON.stringify({ jsonrpc: "2.0", method: "notifications/initialized" }));
    return client;
  }

  sent = 0;

  async post(body) {
    const request = http.request(this.url, { method: "POST", agent: this.agent, headers: this.headers });
    // A server that refuses a body may hang up before all of it is sent.
    request.on("error", () => {}).end(body);
    const [response] = await once(request, "response");
    if (response.headers["mcp-session-id"]) this.headers["mcp-session-id"] = response.headers["mcp-session-id"];

    const text = Buffer.concat(await response.toArray()).toString();
    const last = text.split("\n").map((line) => line.replace(/^data: ?/, "")).findLast((line) => line.startsWith("{"));
    return last ? JSON.parse(last) : { error: text };
  }

  request(method, params) {
    return this.post(JSON.stringify({ jsonrpc: "2.0", id: ++this.sent, method, params }));
  }

  try(name, args) {
    return this.request("tools/call", { name, arguments: args });
  }

  /** The result of a call that must end with `status`. */
  async call(name, args, status = "completed") {
    const answer = await this.try(name, args);
    if (answer.result?._meta["gcs/status"] !== status) throw new Error(`${name}: ${JSON.stringify(answer).slice(0, 600)}`);
    return answer.result;
  }
}
