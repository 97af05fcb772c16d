// What a script finds in its engine. `send` gives one line to the gateway.
(send, seed, maxOpenCalls) => {
  "use strict";
  const tell = (message) => send(JSON.stringify(message));
  const textOf = (value) => (typeof value === "string" ? value : value instanceof Error ? `${value}` : JSON.stringify(value, plain) ?? `${value}`);
  const plain = (_, value) => (value instanceof Map ? Object.fromEntries(value) : value instanceof Set ? [...value] : typeof value === "bigint" ? `${value}` : value);
  const say = (text) => tell({ output: text.toWellFormed() });

  // A fine clock would let a script measure what else this machine is doing.
  const FineDate = Date;
  const fineNow = Date.now;
  const construct = Reflect.construct;
  const now = () => {
    const time = fineNow();
    return time - (time % 1000);
  };
  globalThis.Date = function Date(...parts) {
    return new.target ? construct(FineDate, parts.length ? parts : [now()], new.target) : `${construct(FineDate, [now()])}`;
  };
  Object.assign(Date, { prototype: FineDate.prototype, now, parse: FineDate.parse, UTC: FineDate.UTC });
  Date.prototype.constructor = Date;

  // The engine seeds its own generator with that clock.
  Math.random = () => {
    seed = (seed + 0x9e3779b9) | 0;
    let mixed = Math.imul(seed ^ (seed >>> 16), 0x21f0aaad);
    mixed = Math.imul(mixed ^ (mixed >>> 15), 0x735a2d97);
    return ((mixed ^ (mixed >>> 15)) >>> 0) / 2 ** 32;
  };

  // The first would hand out the functions on the stack, and the others can keep time.
  delete Error.prepareStackTrace;
  delete globalThis.Atomics;
  delete globalThis.SharedArrayBuffer;

  const queued = [];
  const open = new Map();
  let ordered = 0;
  let delivered = 0;
  let hasReturned = false;
  let hasFailed = false;

  function order(tool, given, after) {
    return new Promise((resolve, reject) => {
      const call = { id: ++ordered, tool: tool.toWellFormed(), arguments: JSON.stringify(given ?? {}, plain), after };
      queued.push({ call, resolve, reject });
    });
  }

  function toolNamed(name) {
    const tool = async (given) => (await order(name, given)).data;

    tool.raw = async (given) => {
      const { data, headers, notes } = await order(name, given);
      return { data, headers, notes };
    };
    tool.all = async (given) => {
      let page = await order(name, given);
      const pages = [page.data];
      while (page.has_next) pages.push((page = await order(name, given, page.id)).data);
      if (page.is_stuck) throw new Error(`${name} names a next page that cannot be followed; page it by its arguments`);
      return pages.flat();
    };
    return tool;
  }

  // Without `then`, `await tools` is no call.
  globalThis.tools = new Proxy({}, { get: (_, name) => (typeof name === "string" && name !== "then" ? toolNamed(name) : undefined) });
  const log = (...values) => say(values.map(textOf).join(" "));
  globalThis.console = { log, info: log, warn: log, error: log, debug: log };

  function fail(reason) {
    hasFailed = true;
    // The function that holds the code begins two lines earlier.
    const line = `${reason?.stack}`.match(/<input>:(\d+)/)?.[1] - 2;
    say(`Uncaught ${reason === null ? "out of memory, or null" : textOf(reason)}${line > 0 ? ` (line ${line})` : ""}`);
  }

  return {
    async start(code) {
      try {
        const value = await (async () => {}).constructor(code)();
        if (value !== undefined) say(textOf(value));
        hasReturned = true;
      } catch (reason) {
        fail(reason);
      }
    },

    deliver(line) {
      const answer = JSON.parse(line);
      const { resolve, reject } = open.get(answer.id);
      open.delete(answer.id);
      delivered++;
      if (answer.error) reject(Object.assign(new Error(answer.error), { kind: answer.kind, data: answer.data }));
      else resolve(answer);
    },

    // The script can do nothing more for now. This says whether it is over.
    rest(unhandled) {
      if (!hasFailed && unhandled !== undefined) fail(unhandled);
      if (!hasFailed && !hasReturned && !open.size && !queued.length) fail("waiting for a promise that nothing will settle");
      if (hasFailed || (!open.size && !queued.length)) {
        tell({ end: { has_failed: hasFailed } });
        return true;
      }

      for (const waiting of queued.splice(0, maxOpenCalls - open.size)) {
        open.set(waiting.call.id, waiting);
        tell({ call: waiting.call });
      }
      tell({ idle: delivered });
      return false;
    },
  };
}
