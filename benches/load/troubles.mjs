// What a noisy user can do. `prepare` sets the home up, and `once` is done again and again.
import { once } from "node:events";
import net from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { shop } from "./harness.mjs";

const WIDE_ROW = Array.from({ length: 400 }, (_, number) => `zeroblob(16000000 - ${number} * i) || 'a'`).join();
const MALFORMED = ['"cut \\ud83d"', "[".repeat(126) + "]".repeat(126), "[".repeat(1000) + "]".repeat(1000), "1e999"];
const sockets = [];
let round = 0;

export const troubles = {
  "a costly pattern": {
    once: ({ client }) => client.try("other_create_order", { password: "a".repeat(200_000) }),
  },
  "a 16 MiB result": {
    once: ({ client }) => client.call("other_get_order", { id: "series:15.8" }),
  },
  "a query for gigabytes": {
    prepare(home) {
      home.add("sqlite", "db", home.write("empty.db", ""));
    },
    once: ({ client }) => client.try("database_query_readonly", { sql: `WITH n(i) AS (SELECT 1 UNION ALL SELECT 2 LIMIT 1) SELECT ${WIDE_ROW} FROM n` }),
  },
  "waiting calls of 4 MB": {
    once: ({ client }) => client.try("other_create_order", { name: round++ + "x".repeat(4_000_000) }),
  },
  "a rate limit": {
    once: ({ client }) => client.try("shop_get_order", { id: "1" }),
  },
  "malformed requests": {
    once: ({ client }) => client.post(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"a","arguments":{"id":${MALFORMED[round++ % 4]}}}}`),
  },
  "half-sent connections": {
    async once({ url }) {
      const socket = net.connect(new URL(url).port, "127.0.0.1").on("error", () => {});
      await once(socket, "connect");
      socket.write("POST /mcp HTTP/1.1\r\nhost: localhost\r\n");
      if (sockets.push(socket) > 8000) sockets.shift().destroy();
      if (round++ % 2) await sleep(1);
    },
  },
  "a server's endless notices": {
    prepare(home) {
      home.add("mcp", "restless", "--no-sandbox", "--", process.execPath, fileURLToPath(new URL("restless_server.mjs", import.meta.url)));
      home.run(["grant", "--from", "restless", "--to", "connector:restless"]);
    },
    once: ({ client }) => client.try("restless_get_time", {}),
  },
  "grants among 5,000 contracts": {
    prepare: (home, api) => home.addShop("big", api, 5000),
    once: ({ home }) => home.run(["grant", `big.get_thing${round++}`]),
  },
  "refreshing 300 connectors": {
    prepare(home, api) {
      const source = home.write("ten.json", shop(8));
      for (let number = 0; number < 300; number++) home.configure(`[connectors.c${number}]\nkind = "openapi"\nsource = "${source}"\nbase_url = "${api}"`);
      home.run(["refresh"]);
    },
    once: ({ home }) => home.run(["refresh"]),
  },
  "adding and removing a connector": {
    once({ home, api }) {
      home.addShop("passing", api);
      home.run(["refresh", "passing"]);
      home.run(["remove", "passing"]);
    },
  },
};
