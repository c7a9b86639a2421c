// The superuser's two live pages: open files, and edits.

import { call, poll } from "./api.js";
import { byId, el, show } from "./dom.js";
import { ago, count, counted, timeOfDay } from "./format.js";
import { badge, card, muted, notice, pager, pathLink, superuserOnly, table, verbatim } from "./parts.js";

const openFilesPeriodMillis = 2000;
const editsPeriodMillis = 500;
const maxEdits = 200;

let paused = false;

function watch(place, what, { user, signal }, periodMillis, step) {
  show(place, !user.superuser && superuserOnly(what));
  if (user.superuser) poll(periodMillis, signal, step, (error) => show(place, notice("bad", verbatim(error.message))));
}

export function openOpenFiles(visit) {
  const cursor = visit.parameters.get("cursor") ?? "";
  watch(byId("open-files"), "Open files", visit, openFilesPeriodMillis, async () => {
    const { files, next, time } = await call("open", { cursor }, { signal: visit.signal });
    show(byId("open-files"), card("Files with a writer", "in order of creation", table([
      { title: "Path", cell: (file) => [pathLink(file.path), file.recovering && badge("warn", "recovering")] },
      { title: "Lease holder", cell: (file) => verbatim(file.holder) },
      { title: "Host", cell: (file) => verbatim(file.machine) },
      { title: "Opened", number: true, cell: (file) => ago(file.opened, time) },
    ], files, "No file is open for writing.")), pager("open", {}, cursor, next));
  });
}

const editColumns = [
  { title: "Path", cell: (edit) => [edit.path && pathLink(edit.path), edit.dest && [muted(" → "), pathLink(edit.dest)]] },
  { title: "Operation", cell: (edit) => badge(edit.op === "delete" ? "warn" : "plain", edit.op) },
  { title: "User", cell: (edit) => verbatim(edit.user) },
  { title: "From", cell: (edit) => el("span", { title: edit.context }, edit.address) },
  { title: "Time", number: true, cell: (edit) => timeOfDay(edit.time) },
  { title: "Txid", number: true, cell: (edit) => count(edit.txid) },
];

export function openEdits(visit) {
  let edits = [];
  let cursor = "";
  let skipped = 0;
  pause(false);
  watch(byId("edit-stream"), "Edits", visit, editsPeriodMillis, async () => {
    if (paused) return;
    const news = await call("edits", { cursor }, { signal: visit.signal });
    if (paused) return;
    edits = [...news.edits.reverse(), ...edits].slice(0, maxEdits);
    cursor = news.next;
    skipped += news.skipped;
    const aside = skipped > 0 ? `${counted(skipped, "edit")} passed unseen; tuskfs audit has them all` : "newest first";
    show(byId("edit-stream"), card("Latest edits", aside, table(editColumns, edits, "No edits yet.")));
  });
}

function pause(on) {
  paused = on;
  byId("pause").textContent = on ? "Resume" : "Pause";
}

byId("pause").addEventListener("click", () => pause(!paused));
