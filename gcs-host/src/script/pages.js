// `tools.NAME.all`: the items of all pages, or else an error. Never some of them.
async (name, given, order) => {
  "use strict";
  const LISTS = ["items", "data", "results", "value", "values", "records", "entries"];
  const CURSORS = { next_cursor: "cursor", nextCursor: "cursor", next_page_token: "page_token", nextPageToken: "pageToken" };
  const SIGNS = /^(@odata\.|x-)?(next[-_]?(link|page|url|token|cursor|offset)?(_url)?|has_?(more|next(_?page)?)|is_?truncated)$/i;
  const TOTALS = /^(x-)?total([-_]?(count|results|items|size))?$/i;
  const stuck = (why) => new Error(`${name}.all cannot get every page: ${why}; page it by its arguments`);
  const isObject = (value) => typeof value === "object" && value !== null && !Array.isArray(value);

  function listOf(data) {
    if (Array.isArray(data)) return data;
    const names = Object.keys(isObject(data) ? data : {}).filter((member) => Array.isArray(data[member]));
    const only = names.length === 1 ? names[0] : LISTS.find((usual) => names.includes(usual));
    if (only === undefined) throw stuck("its result has no one list");
    return data[only];
  }

  // What a page says beside its list: in its headers, its members, and theirs.
  function factsOf({ data, headers }) {
    const members = Object.entries(isObject(data) ? data : {});
    return [...Object.entries(headers ?? {}), ...members, ...members.flatMap(([, value]) => (isObject(value) ? Object.entries(value) : []))];
  }

  const items = [];
  let asked = given ?? {};
  let page = await order(name, asked);
  let earlier;
  let total = 0;

  for (;;) {
    const [list, facts] = [listOf(page.data), factsOf(page)];
    const written = JSON.stringify(list);
    if (list.length && written === earlier) throw stuck("it gives the same page again");
    earlier = written;
    for (const item of list) items.push(item);

    // From a later page on, there are fewer than the total.
    const totals = facts.filter(([fact]) => TOTALS.test(fact) && !(given?.page > 1)).map(([, value]) => Number(value) || 0);
    total = Math.max(total, ...totals);
    const cursor = facts.find(([fact, value]) => Object.hasOwn(CURSORS, fact) && value);
    const saysMore = facts.some(([fact, value]) => SIGNS.test(fact) && value && value !== "false");

    if (page.has_next) {
      page = await order(name, asked, page.id);
      continue;
    }
    if (page.is_stuck) throw stuck("its link to the next cannot be followed");
    // The last page of a list with links names no next one, whatever its total says.
    if (page.headers?.link?.includes("rel=") && items.length > list.length) return items;

    if (cursor) asked = { ...asked, [CURSORS[cursor[0]]]: cursor[1] };
    else if (list.length && (saysMore || items.length < total || given?.page > 1)) asked = { ...asked, page: Number(asked.page || 1) + 1 };
    else return items;

    page = await order(name, asked).catch((error) => {
      throw error.kind === "invalid_arguments" ? stuck("it has more, and takes neither that cursor nor a page") : error;
    });
  }
}
