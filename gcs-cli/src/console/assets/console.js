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
// Enter on a checkbox would press the form's first button, which approves.
addEventListener("keydown", (event) => {
  if (event.key === "Enter" && event.target.type === "checkbox") event.preventDefault();
});

// Unlike cookies, local storage belongs to this port alone.
if (base) {
  localStorage.setItem("base", base);
  watch(document.title);
} else if (byId("signed-out")) {
  const known = localStorage.getItem("base");
  const call = location.pathname.match(/^\/(calls\/[\w-]+)$/)?.[1];
  if (known && !location.pathname.startsWith(known)) location.replace(known + (call ?? "calls"));
}

async function watch(title) {
  for (;;) {
    try {
      const waiting = await (await fetch("waiting")).json();
      byId("waiting-count").textContent = waiting.length;
      byId("waiting-count").hidden = !waiting.length;
      document.title = waiting.length ? `(${waiting.length}) ${title}` : title;
      await update(waiting);
      byId("offline").hidden = true;
    } catch {
      byId("offline").hidden = false;
    }
    await new Promise((resume) => setTimeout(resume, 1000));
  }
}

// No card ever moves, so that no click lands on a call that has slid under the pointer.
async function update(waiting) {
  for (const card of document.querySelectorAll("[data-open]")) {
    if (waiting.includes(card.dataset.open)) continue;
    delete card.dataset.open;
    card.classList.add("answered");
    for (const control of card.querySelector("form").elements) control.disabled = true;
  }
  const list = byId("calls");
  for (const id of list ? waiting : []) {
    if (byId(`call-${id}`) || list.querySelectorAll("[data-open]").length >= 50) continue;
    const page = new DOMParser().parseFromString(await (await fetch(`calls/${id}`)).text(), "text/html");
    list.lastElementChild.before(...page.querySelectorAll(".call"));
  }
}
