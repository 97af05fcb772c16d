// Makes one kind of trouble without end, and says how often when it is asked.
import { Client, Home } from "./harness.mjs";
import { troubles } from "./troubles.mjs";

const [name, folder, url, token, api] = process.argv.slice(2);
const context = { home: new Home(folder), client: await Client.open(url, token), url, api };

let rounds = 0;
process.on("message", () => process.send(rounds));
process.send("ready");
for (;;) {
  rounds++;
  await troubles[name].once(context);
  await new Promise(setImmediate);
}
