// Stands in for a person's browser: follows redirects with cookies, and submits each form as it is.
export async function browse(url) {
  const cookies = new Map();
  let body;
  for (let step = 0; step < 20; step++) {
    const headers = { cookie: [...cookies.values()].join("; ") };
    const response = await fetch(url, { method: body ? "POST" : "GET", body, headers, redirect: "manual" });
    for (const [pair] of response.headers.getSetCookie().map((it) => it.split(";"))) cookies.set(pair.split("=")[0], pair);
    const page = await response.text();
    const next = response.headers.get("location") ?? page.match(/<form[^>]* action="([^"]*)"/)?.[1];
    if (!next) return;
    const fields = [...page.matchAll(/<input type="hidden" name="(\w+)" value="([^"]*)"/g)];
    body = response.ok ? new URLSearchParams(fields.map((it) => it.slice(1))) : undefined;
    url = new URL(next, url);
  }
}

if (import.meta.main) await browse(process.argv[2]);
