// Sends files, and says how each went.

import { call, send } from "./api.js";
import { byId, el } from "./dom.js";
import { notice, verbatim } from "./parts.js";

const goodNewsMillis = 5000;

function button(text, act) {
  const element = el("button", {}, text);
  element.addEventListener("click", act);
  return element;
}

// Good news goes away by itself. A failure stays until it is dismissed.
export function report(tone, name, text) {
  const line = notice(tone, el("span", {}, el("b", {}, verbatim(name)), " ", verbatim(text)), button("Dismiss", () => line.remove()));
  byId("transfers").append(line);
  if (tone === "good") setTimeout(() => line.remove(), goodNewsMillis);
}

export async function upload(file, path) {
  const cancel = new AbortController();
  const progress = el("progress", { max: file.size || 1, value: 0, "aria-label": "Uploaded" });
  const line = notice("info", el("b", {}, verbatim(file.name)), progress, button("Cancel", () => cancel.abort(new Error("cancelled"))));
  const warn = (event) => event.preventDefault();
  byId("transfers").append(line);
  addEventListener("beforeunload", warn);
  try {
    // Asked first, because a browser hides a refusal that comes while it is still sending.
    const { exists } = await call("target", { path }, { signal: cancel.signal });
    if (exists && !confirm(`Replace ${path}?`)) return;
    await send(file, { path, overwrite: exists }, cancel.signal, (sent) => (progress.value = sent));
    report("good", file.name, "is stored.");
  } catch (error) {
    report("bad", file.name, `was not stored: ${error.message}`);
  } finally {
    removeEventListener("beforeunload", warn);
    line.remove();
  }
}
