// Results of different kinds. Each gives one of about so many bytes.
const sentence = "The order was packed on Monday and left the warehouse a day later. ";
const list = (item, bytes) => Array(Math.ceil(bytes / (JSON.stringify(item).length + 1))).fill(item);

export const SHAPES = {
  series: (bytes) => ({ rows: list({ t: 1700000000, v: 1 }, bytes) }),
  records: (bytes) => ({ rows: list({ id: 1, state: "open", user: { login: "ann" }, body: sentence.repeat(30) }, bytes) }),
  text: (bytes) => sentence.repeat(bytes / sentence.length),
};

/** The result that an id such as `series:1.6` names, with its size in MiB. Any other gives a short one. */
export function resultOf(id) {
  const [shape, mib] = id.split(":");
  return SHAPES[shape]?.(mib * 2 ** 20) ?? [{ t: 1700000000, v: 1 }];
}
