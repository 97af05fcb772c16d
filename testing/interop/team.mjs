// Sets up two nodes as the manual's page for teams says, and has four people use them in Chromium.
// GCS_SCREENSHOTS names a folder for pictures.
import assert from "node:assert/strict";
import { execFile, spawn } from "node:child_process";
import { createHash, randomBytes } from "node:crypto";
import { once } from "node:events";
import { cpSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { chromium } from "playwright-core";
import * as services from "./team_services.mjs";

const { GCS, GCS_CHROMIUM, GCS_SCREENSHOTS, API_TOKEN } = process.env;
const [manual, database] = process.argv.slice(2);
const block = (language) => readFileSync(manual, "utf8").split(`\`\`\`${language}\n`)[1].split("```")[0];

const proxy = await services.proxy();
const url = `${proxy.url}/gcs`;
const company = await services.company(url, API_TOKEN);
const ledger = await services.ledger();
const notices = [];
const chat = await services.listen(async (request, response) => (notices.push(await json(request)), response.end("ok")));

// The operator
const env = { ...process.env, GCS_CLIENT_SECRET: API_TOKEN, GCS_TEAM_KEY: randomBytes(32).toString("base64"), GCS_SLACK_URL: `${chat.url}/hook` };
const on = (home) => async (...words) => JSON.parse((await promisify(execFile)(GCS, ["--json", "--home", home, ...words], { env })).stdout);
const [first, second] = [on("first"), on("second")];

for (const home of ["first", "second"]) mkdirSync(`${home}/policy`, { recursive: true, mode: 0o700 });
writeFileSync("first/gcs.toml", block("toml").replaceAll("https://example.com/gcs", url).replace("https://login.example.com", company.url));
writeFileSync("first/policy/payments.cedar", block("cedar"));
await first("store", "copy", database);

const body = { content: { "application/json": { schema: { properties: { payee: { type: "string" }, amount: { type: "number" } } } } } };
const describe = (name, base, paths) => writeFileSync(name, JSON.stringify({ openapi: "3.0.3", servers: [{ url: base }], paths }));
describe("ledger.json", `${ledger.url}/api`, { "/payments": { post: { operationId: "createPayment", requestBody: body }, put: { operationId: "updateLimit" } } });
describe("directory.json", `${company.url}/directory`, { "/me": { get: { operationId: "getMe" } } });
await first("add", "openapi", "ledger", "ledger.json", "--login");
await first("add", "openapi", "directory", "directory.json");
await first("set", "directory", 'credential={"location": {"exchange": {"audience": "directory"}}}');

for (const name of ["gcs.toml", "policy"]) cpSync(`first/${name}`, `second/${name}`, { recursive: true });
const [firstKey, secondKey] = [await first("audit", "key"), await second("audit", "key")].map((shown) => shown.public_key);
await first("store", "trust", secondKey);
await second("store", "trust", firstKey);

const nodes = [];
process.on("exit", () => nodes.forEach((node) => node.kill("SIGKILL")));
for (const home of ["first", "second"]) {
  const node = spawn(GCS, ["--json", "--home", home, "serve", "--http", "0", "--approval-wait", "0"], { env, stdio: ["ignore", "pipe", "inherit"] });
  nodes.push(node);
  proxy.nodes.push(new URL(JSON.parse(await once(node.stdout, "data")).url).origin);
}

// The people
const offline = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND , EXCLUDE 127.0.0.1"];
const browser = await chromium.launch({ executablePath: GCS_CHROMIUM, args: offline });
const complaints = [];
const sees = (page, words) => page.getByText(words).first().waitFor();
const press = (page, name) => page.getByRole("button", { name, exact: true }).first().click();

async function giveName(page, where, name) {
  await page.getByLabel(`Name at ${where}`).fill(name);
  await page.keyboard.press("Enter");
}

async function signIn(name, link) {
  const page = await (await browser.newContext({ viewport: { width: 1200, height: 760 } })).newPage();
  page.setDefaultTimeout(60_000);
  page.on("pageerror", (error) => complaints.push(error.message));
  page.on("console", (line) => /Content Security Policy/.test(line.text()) && complaints.push(line.text()));
  await page.goto(link);
  await giveName(page, "company", name);
  await page.waitForURL(`${url}/console/**`);
  return page;
}

async function look(page, name) {
  await page.waitForLoadState();
  for (const width of [360, 1200]) {
    await page.setViewportSize({ width, height: 760 });
    assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth && [...document.images].every((image) => image.naturalWidth)), name);
    if (GCS_SCREENSHOTS) await page.screenshot({ path: `${GCS_SCREENSHOTS}/team-${name}-${width}.png`, fullPage: true });
  }
}

// An MCP client with the token that the provider gives it for the person who is signed in on `page`.
async function agentOf(page) {
  const verifier = randomBytes(32).toString("hex");
  const asked = { client_id: "agent", redirect_uri: `${company.url}/agent`, resource: `${url}/mcp` };
  const challenge = { code_challenge: createHash("sha256").update(verifier).digest("base64url"), code_challenge_method: "S256" };
  const tab = await page.context().newPage();
  await tab.goto(`${company.url}/auth?${new URLSearchParams({ ...asked, ...challenge, response_type: "code", scope })}`);
  const code = new URL(tab.url()).searchParams.get("code");
  await tab.close();

  const body = new URLSearchParams({ ...asked, grant_type: "authorization_code", code, code_verifier: verifier });
  const { access_token } = await (await fetch(`${company.url}/token`, { method: "POST", body })).json();
  const client = new Client({ name: "test", version: "1" }, { versionNegotiation: { mode: { pin: "2026-07-28" } } });
  await client.connect(new StreamableHTTPClientTransport(new URL(`${url}/mcp`), { requestInit: { headers: { authorization: `Bearer ${access_token}` } } }));
  return async (name, args = {}) => {
    const result = await client.callTool({ name, arguments: args });
    return { status: result._meta["gcs/status"], id: result._meta["gcs/approval_id"], text: result.content[0].text };
  };
}

// Posts a form as the page's own would, and gives the status.
const post = (page, path, fields) =>
  page.evaluate(async ([to, fields]) => (await fetch(to, { method: "POST", body: new URLSearchParams(fields) })).status, [`${url}/console/${path}`, fields]);

// A client without a token is told where to get one.
const [, metadata, scope] = /resource_metadata="([^"]+)", scope="([^"]+)"/.exec((await fetch(`${url}/mcp`, { method: "POST" })).headers.get("www-authenticate"));
assert.deepEqual((await (await fetch(metadata)).json()).authorization_servers, [company.url]);

const unsigned = await fetch(`${url}/mcp`, { method: "POST", headers: { authorization: `Bearer ${btoa('{"alg":"RS256"}').replaceAll("=", "")}.e30.AAAA` } });
assert.match(await unsigned.text(), /no key of the identity provider has signed it/);

// Dee administers.
const dee = await signIn("dee", `${url}/console/review`);
await dee.getByLabel("Select this page").check();
await press(dee, "Approve selected");
await sees(dee, "Approved 3 contracts");
assert.ok((await second("doctor")).ok);

// Ada's call lacks her account, and gives the link.
const ada = await signIn("ada", `${url}/console`);
await sees(ada, "No call is waiting");
const call = await agentOf(ada);
const pay = () => call("ledger_create_payment", { payee: "Acme Supplies", amount: 4711 });
await ada.goto(/http:[^\s]+#\w+/.exec((await pay()).text)[0]);
await sees(ada, "not connected");
await look(ada, "accounts");
await press(ada, "Connect");
await giveName(ada, "ledger", "ada-at-ledger");
await sees(ada, "Your account of ledger is connected");

// Now it waits for somebody else from finance, although she has that role too.
const waiting = await pay();
assert.equal(waiting.status, "approval_pending", waiting.text);
await ada.goto(`${url}/console/calls`);
await sees(ada, "It waits for somebody else");
assert.equal(await ada.getByRole("button", { name: "Allow once" }).count(), 0);
const form = { shown: await ada.locator("input[name=shown]").first().inputValue(), answer: "0" };
assert.equal(await post(ada, `calls/${waiting.id}`, form), 403);
await assert.rejects(first("approvals", "allow", waiting.id), (error) => /signed in/.test(error.stdout));

for (let tries = 0; !notices.length; tries++) assert.ok(tries < 200), await sleep(100);
const [link] = /http:\S+/.exec(notices[0].text);
assert.match(notices[0].text, /ada@example.com.* ledger.create_payment|ada@example.com.*`ledger.create_payment`/);
assert.doesNotMatch(notices[0].text, /Acme|4711\b/);

// Neither Cy nor the administrator can see or answer it, even with its link.
const cy = await signIn("cy", link);
await sees(cy, "no call waits for you");
for (const page of [cy, dee]) {
  await page.goto(`${url}/console/calls`);
  await sees(page, "No call is waiting");
  for (const answer of ["0", "deny"]) assert.equal(await post(page, `calls/${waiting.id}`, { ...form, answer }), 404);
}
for (const path of ["review", "catalog", "audit/export", "audit/verify"]) assert.equal((await cy.goto(`${url}/console/${path}`)).status(), 403);
for (const path of ["audit", "audit?caller=ada@example.com", "session?user=ada@example.com&name=http-ada@example.com"]) {
  await cy.goto(`${url}/console/${path}`);
  assert.doesNotMatch(await cy.locator("main").innerText(), /ledger/);
}

// Bo follows the notice, signs in, and allows it. It runs once, whichever node is asked.
const bo = await signIn("bo", link);
await sees(bo, "Acme Supplies");
await look(bo, "call");
await bo.getByRole("button", { name: "Allow once" }).dblclick();
await sees(bo, "is allowed once");
assert.equal(ledger.payments.length, 0);
const repeats = await Promise.all([pay(), pay(), pay(), pay()]);
assert.equal(repeats.filter((result) => result.status === "completed").length, 1);
assert.deepEqual(ledger.payments, [{ by: "ada-at-ledger", payee: "Acme Supplies", amount: 4711 }]);

const records = await second("audit", "list", "--approval", waiting.id);
const ran = records.find((record) => record.outcome === "completed");
assert.equal(ran.caller.user, "ada@example.com");
assert.deepEqual(ran.approvers, [{ user: "bo@example.com", roles: ["finance"], verified_by: company.url, subject: "bo" }]);
assert.ok((await first("audit", "verify")).ok);

// A call that no rule names is its caller's own, and her answer can last.
const own = await call("ledger_update_limit");
await bo.goto(`${url}/console/calls/${own.id}`);
await sees(bo, "no call waits for you");
await ada.goto(`${url}/console/calls/${own.id}`);
await ada.getByRole("button", { name: /^always/ }).last().click();
await sees(ada, /The mandate \w+ covers/);
for (const _ of [1, 2]) assert.equal((await call("ledger_update_limit")).status, "completed");
await cy.goto(`${url}/console/mandates`);
await sees(cy, "No mandate stands");

// Her history, and her session as a timeline with its flows.
await ada.goto(`${url}/console/audit?id=${waiting.id}`);
await sees(ada, "bo@example.com");
await look(ada, "history");
const [download] = await Promise.all([ada.waitForEvent("download"), ada.getByRole("link", { name: "These as CSV" }).click()]);
assert.match(readFileSync(await download.path(), "utf8"), /ada@example.com,ledger.create_payment\S*,completed/);
await ada.getByRole("link", { name: "http-ada@example.com" }).first().click();
await ada.locator(".timeline .flow", { hasText: "ledger" }).first().waitFor();
await look(ada, "timeline");

// The directory takes the company's identity: each gets a token of their own, and needs no account.
for (const [name, page] of [["cy", cy], ["bo", bo]]) {
  const { text } = await (await agentOf(page))("directory_get_me");
  assert.equal(JSON.parse(text).who, name);
}

// Ada leaves.
const removed = await first("user", "remove", "ada@example.com");
assert.deepEqual([removed.credentials, removed.mandates, removed.unfinished], [1, 1, []]);
assert.equal(await post(ada, "accounts/ledger/token", { action: "connect" }), 401);
await assert.rejects(call("ledger_update_limit"), /its user has been removed|401|nauthorized/);
assert.equal((await (await agentOf(bo))("directory_get_me")).status, "completed");

await bo.goto(`${url}/console/calls`);
await press(bo, "Sign out");
await sees(bo, "Signed out");

assert.ok(proxy.served.every((count) => count > 20));
assert.deepEqual(complaints, []);
await browser.close();
writeFileSync("secrets.txt", [...ledger.tokens, ...company.exchanged.keys(), env.GCS_TEAM_KEY].join("\n"));
process.exit(0);
