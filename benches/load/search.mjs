// Searching 100,000 notes or messages through `gcs serve`, beside `grep -r`.
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { Client, Home, chosen, cleanUp, percentile, timed } from "./harness.mjs";
import { COMMON_WORD, RARE_WORD, buildIndex, writeMaildir, writeMbox, writeNotes } from "./writings.mjs";

const COUNT = 100_000;
const sources = {
  notes: ["notes", "note_search", writeNotes],
  files: ["files", "filesystem_document_search", writeNotes],
  Maildir: ["mail", "email_message_search", writeMaildir],
  mbox: ["mail", "email_message_search", writeMbox],
};

async function median(work) {
  const times = [];
  while (times.length < 9) times.push(await timed(work));
  return percentile(times, 0.5);
}

const mib = (folder) => Number(execFileSync("du", ["-sm", "--apparent-size", folder]).toString().split("\t")[0]);

console.log("| 100,000 in | MiB | `grep -r`, ms | a rare word, ms | to grep | a common word, ms | after a change, ms | after a start, ms | building, s | index, MiB |");
console.log("| --- ".repeat(10) + "|");
for (const [name, [kind, tool, write]] of chosen(sources)) {
  const home = new Home();
  const folder = path.join(home.folder, "data");
  write(folder, COUNT);
  execFileSync("sync");
  home.add(kind, "own", folder);

  const token = home.token("owner");
  let server = await home.serve();
  let client = await Client.open(server.url, token);
  const search = async (query, expected) => {
    const { items } = JSON.parse((await client.call(tool, { query })).content[0].text);
    if (items.length !== expected) throw new Error(`${items.length} found for ${query}`);
  };

  const building = await timed(() => buildIndex(client, tool));
  const grep = await median(() => execFileSync("grep", ["-rc", RARE_WORD, folder], { env: { ...process.env, LC_ALL: "C" }, maxBuffer: 1 << 30 }));
  const rare = await median(() => search(RARE_WORD, COUNT / 10_000));
  const common = await median(() => search(COMMON_WORD, 20));

  const last = fs.readdirSync(folder, { recursive: true, withFileTypes: true }).findLast((entry) => entry.isFile());
  fs.appendFileSync(path.join(last.parentPath, last.name), "quixotically\n");
  await sleep(200);
  const changed = await timed(() => search("quixotically", 1));

  await server.stop();
  server = await home.serve();
  client = await Client.open(server.url, token);
  const started = await timed(() => search(RARE_WORD, COUNT / 10_000));

  const [whole, cache] = [(number) => number.toFixed(0), path.join(home.env.GCS_HOME, "cache")];
  const cells = [mib(folder), whole(grep), whole(rare), (rare / grep).toFixed(2), whole(common), whole(changed), whole(started), whole(building / 1000), mib(cache)];
  console.log(`| ${name} | ${cells.join(" | ")} |`);
  cleanUp();
}
