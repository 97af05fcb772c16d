// Pages work without this. It keeps waiting calls live, and leads a call's link to the signed-in pages.
"use strict";
const byId = (id) => document.getElementById(id);
const base = document.querySelector("base")?.getAttribute("href");

byId("enter")?.click();
byId("back")?.addEventListener("click", () => history.back());
byId("skip")?.addEventListener("click", () => byId("main").focus());
byId("select-all")?.addEventListener("change", ({ target }) => {
  for (const box of target.form.querySelectorAll("[name=chosen]")) box.checked = target.checked;
});
// Enter on a checkbox or a limit would press the form's first button, which approves.
addEventListener("keydown", (event) => {
  if (event.key === "Enter" && ["checkbox", "number"].includes(event.target.type)) event.preventDefault();
});

// Unlike cookies, local storage belongs to this port alone.
if (base) {
  localStorage.setItem("base", base);
  watch(document.title);
} else if (byId("signed-out")) {
  const known = localStorage.getItem("base");
  const page = location.pathname.match(/^\/(calls\/[\w-]+|review|audit)$/)?.[1];
  if (known && !location.pathname.startsWith(known)) location.replace(known + (page ? page + location.search : "calls"));
}

async function watch(title) {
  for (;;) {
    const began = performance.now();
    try {
      const shown = [...document.querySelectorAll("[data-version]")].map((card) => ["shown", card.id.replace("call-", "")]);
      const answer = await fetch(`waiting?${new URLSearchParams(shown)}`);
      if (answer.status === 401) return end();
      const versions = new Map(await answer.json());
      const waiting = [...versions.keys()].filter((id) => versions.get(id) !== "allowed");
      const count = waiting.length + Number(answer.headers.get("gcs-more"));
      byId("waiting-count").textContent = count;
      byId("waiting-count").hidden = !count;
      document.title = count ? `(${count}) ${title}` : title;
      await update(versions, waiting);
      byId("offline").hidden = true;
    } catch {
      byId("offline").hidden = false;
    }
    // A server that is slow to answer is asked less often.
    const rest = Math.min(10_000, Math.max(1000, 4 * (performance.now() - began)));
    await new Promise((resume) => setTimeout(resume, rest));
  }
}

// No button on this page would work any more.
function end() {
  byId("offline").hidden = true;
  byId("ended").hidden = false;
  for (const button of document.querySelectorAll("main button")) button.disabled = true;
}

async function fetchCard(id) {
  return new DOMParser().parseFromString(await (await fetch(`calls/${id}`)).text(), "text/html").querySelector(".call");
}

// No card ever moves, so that no click lands on a call that has slid under the pointer.
async function update(versions, waiting) {
  for (const card of document.querySelectorAll("[data-version]")) {
    const id = card.id.replace("call-", "");
    if (versions.get(id) === card.dataset.version) continue;
    const form = card.querySelector("form");
    form.style.minHeight = `${form.offsetHeight}px`;
    card.classList.add("answered");
    delete card.dataset.open;
    if (waiting.includes(id)) {
      form.replaceChildren(Object.assign(document.createElement("a"), { href: `calls/${id}`, textContent: "Its session holds more now. Look again." }));
    } else {
      // A call whose session has read more is a new card, which shows the new flows.
      const now = await fetchCard(id);
      const isReplaced = now && now.id !== card.id;
      const standing = now?.querySelector("form").children ?? ["It has lapsed."];
      form.replaceChildren(...(isReplaced ? ["Its session holds more now, so it is asked anew."] : standing));
    }
    if (versions.has(id)) card.dataset.version = versions.get(id);
    else delete card.dataset.version;
  }
  const list = document.querySelector("#calls[data-grows]");
  for (const id of list ? waiting : []) {
    if (byId(`call-${id}`) || list.querySelectorAll("[data-open]").length >= 50) continue;
    list.lastElementChild.before((await fetchCard(id)) ?? "");
    // It is about an earlier call. Its room stays, so that nothing moves.
    byId("done")?.classList.add("past");
  }
}
