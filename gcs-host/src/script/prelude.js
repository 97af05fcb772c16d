// What a script finds in its engine. `send` gives one line to the gateway.
(send, seed, maxOpenCalls, allPages) => {
  "use strict";
  const tell = (message) => send(JSON.stringify(message));
  const textOf = (value) => (typeof value === "string" ? value : value instanceof Error ? `${value}` : JSON.stringify(value, plain) ?? `${value}`);
  function plain(_, value) {
    if (value instanceof Promise) throw new TypeError("a promise cannot be written; await it first");
    if (value instanceof Error) return { message: value.message, kind: value.kind };
    if (value instanceof Map) return Object.fromEntries(value);
    return value instanceof Set ? [...value] : typeof value === "bigint" ? `${value}` : value;
  }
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

  // The engine has no locales, and would pass over a time zone or a format without a word.
  for (const type of [FineDate, Number, BigInt, String, Array]) {
    for (const name of Object.getOwnPropertyNames(type.prototype).filter((name) => /^(toLocale.*String|localeCompare)$/.test(name))) {
      const withoutLocale = type.prototype[name];
      const own = name === "localeCompare" ? 1 : 0;
      type.prototype[name] = function (...given) {
        if (given.slice(own).some((option) => option !== undefined)) throw new RangeError(`${name} takes no locale or options here`);
        return withoutLocale.apply(this, given);
      };
    }
  }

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
      if (given?.gcs_filter) throw new TypeError("gcs_filter is not for scripts; select in JavaScript");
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
    tool.all = (given) => allPages(name, given, order);
    return tool;
  }

  function unlisted() {
    throw new TypeError("tools cannot be listed here; it has each of your tools by its name");
  }

  // Without `then`, `await tools` is no call.
  globalThis.tools = new Proxy({}, { get: (_, name) => (typeof name === "string" && name !== "then" ? toolNamed(name) : undefined), ownKeys: unlisted });
  const log = (...values) => say(values.map(textOf).join(" "));
  globalThis.console = { log, info: log, warn: log, error: log, debug: log, dir: log, table: log };

  function fail(reason) {
    hasFailed = true;
    // The function that holds the code begins two lines earlier.
    const line = `${reason?.stack}`.match(/<input>:(\d+)/)?.[1] - 2;
    const advice = reason instanceof SyntaxError && !ordered ? ". Write plain JavaScript, without types or imports." : "";
    say(`Uncaught ${reason === null ? "out of memory, or null" : textOf(reason)}${line > 0 ? ` (line ${line})` : ""}${advice}`);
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
      if (answer.error) reject(Object.assign(new Error(answer.error.replace(/^Error: /, "")), { kind: answer.kind, data: answer.data }));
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
