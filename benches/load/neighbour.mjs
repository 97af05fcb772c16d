// A well-behaved user's latency while another makes trouble, beside that of the same calls in quiet.
import { once } from "node:events";
import os from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import { Client, Home, chosen, cleanUp, percentile, start, timed } from "./harness.mjs";
import { troubles } from "./troubles.mjs";

const CALLS = 2000;
const PAUSE_MS = 5;

async function p99(client, calls) {
  const times = [];
  while (times.length < calls) {
    times.push(await timed(() => client.call("shop_get_order", { id: "1" })));
    await sleep(PAUSE_MS);
  }
  return percentile(times, 0.99);
}

// The noisy user and their provider stand for other machines, so they get only the time that is left over.
async function startAside(...words) {
  const started = await start(...words);
  os.setPriority(started.child.pid, 19);
  return started;
}

console.log("| the other user's input | sent | quiet p99, ms | p99, ms | ratio | peak MiB |\n| --- | --- | --- | --- | --- | --- |");
for (const [name, trouble] of chosen(troubles)) {
  const home = new Home();
  const api = (await startAside("provider.mjs")).message;
  home.addShop("shop", (await start("provider.mjs")).message, 0, "--login");
  home.addShop("other", api);
  for (const user of ["quiet", "noisy"]) home.run(["credentials", "set", "shop", "--user", user], `key-of-${user}-0123456789\n`);
  trouble.prepare?.(home, api);

  const [quietToken, noisyToken] = [home.token("quiet"), home.token("noisy")];
  const server = await home.serve();
  const client = await Client.open(server.url, quietToken);
  await p99(client, CALLS / 4);
  const quiet = await p99(client, CALLS);

  const noisy = await startAside("noisy_user.mjs", name, home.folder, server.url, noisyToken, api);
  const beside = await p99(client, CALLS);
  noisy.child.send("how often?");
  const [rounds] = await once(noisy.child, "message");

  console.log(`| ${[name, rounds, quiet.toFixed(1), beside.toFixed(1), (beside / quiet).toFixed(1), server.peakMib().toFixed(0)].join(" | ")} |`);
  cleanUp();
}
