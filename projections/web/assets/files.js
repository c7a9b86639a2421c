// The file browser: a folder's entries, or a file's blocks.

import { apiURL, call } from "./api.js";
import { byId, el, show } from "./dom.js";
import { count, counted, dateTime, size } from "./format.js";
import { badge, card, muted, notice, pager, pathLink, table, verbatim } from "./parts.js";
import { report, upload } from "./uploads.js";

const icons = { folder: "M1.5 3.5h5l1.5 2h6.5v8h-13z", file: "M3.5 1.5h6l3 3v10h-9zM9.5 1.5v3h3" };

let shown; // The path on the screen, and how to load it again.

const child = (folder, name) => `${folder.replace(/\/+$/, "")}/${name}`;
const icon = (kind) => el(`svg.icon.${kind}`, { viewBox: "0 0 16 16", "aria-hidden": "true" }, el("path", { d: icons[kind] }));
const owners = (entry) => verbatim(`${entry.owner}:${entry.group}`);

function download(selector, entry) {
  return el(selector, { href: apiURL("file", { path: entry.path }), download: true, "aria-label": `Download ${entry.name}` }, "Download");
}

function crumbs(path) {
  const names = path.split("/").filter(Boolean);
  return [
    pathLink("/", "All files"),
    names.map((name, i) => [muted("/"), pathLink(`/${names.slice(0, i + 1).join("/")}`, name)]),
  ];
}

function folder({ entry, entries }) {
  return card("Folder", `${entry.mode} ${entry.owner}:${entry.group}, ${counted(entry.children, "item")}`, table([
    { title: "Name", cell: (e) => el("div.beside", {}, icon(e.folder ? "folder" : "file"), pathLink(e.path, e.name)) },
    { title: "Size", number: true, cell: (e) => (e.folder ? muted(counted(e.children, "item")) : size(e.size)) },
    { title: "Replicas", number: true, cell: (e) => !e.folder && e.replication },
    { title: "Owner", cell: owners },
    { title: "Mode", cell: (e) => el("code", {}, e.mode) },
    { title: "Modified", cell: (e) => el("time", {}, dateTime(e.modified)) },
    { title: "", number: true, cell: (e) => !e.folder && download("a", e) },
  ], entries ?? [], "Nothing here. Drop files on this page to upload them."));
}

function file({ entry, blocks }) {
  const facts = {
    Size: `${size(entry.size)} (${counted(entry.size, "byte")})`, Owner: owners(entry), Mode: el("code", {}, entry.mode),
    Modified: dateTime(entry.modified), Replicas: entry.replication, "Block size": size(entry.blockSize),
  };
  const replicas = (block) => el("div.chips", {},
    block.corrupt && badge("bad", "corrupt"),
    block.replicas.length === 0 && badge("bad", "missing"),
    block.replicas.map((node) => el("span.chip", {}, node.address, muted(` ${node.rack}`))));
  return [
    card("File", download("a.button.primary", entry),
      el("dl", {}, Object.entries(facts).map(([name, value]) => el("div", {}, el("dt", {}, name), el("dd", {}, value))))),
    card("Blocks", "", table([
      { title: "Block", cell: (block) => el("code", {}, block.name) },
      { title: "Offset", number: true, cell: (block) => count(block.offset) },
      { title: "Size", number: true, cell: (block) => size(block.size) },
      { title: "Locations", cell: replicas },
    ], blocks ?? [], "This file has no blocks.")),
  ];
}

export function openFiles({ parameters, signal }) {
  const path = parameters.get("path") || "/";
  const cursor = parameters.get("cursor") ?? "";
  async function load() {
    try {
      const page = await call("browse", { path, cursor }, { signal });
      byId("folder-tools").hidden = !page.entry.folder;
      show(byId("listing"), page.entry.folder ? folder(page) : file(page), pager("files", { path }, cursor, page.next));
    } catch (error) {
      if (!signal.aborted) show(byId("listing"), notice("bad", verbatim(error.message)));
    }
  }
  shown = { path, load };
  byId("folder-tools").hidden = true;
  show(byId("crumbs"), crumbs(path));
  show(byId("listing"), el("p.empty", {}, "Loading…"));
  load();
}

async function uploadHere(files) {
  const { path } = shown;
  for (const file of files) {
    await upload(file, child(path, file.name));
    if (shown.path === path) shown.load();
  }
}

byId("upload").addEventListener("click", () => byId("picker").click());
byId("picker").addEventListener("change", ({ target }) => {
  uploadHere([...target.files]);
  target.value = "";
});

const takesDrops = () => byId("folder-tools").checkVisibility();
document.addEventListener("dragover", (event) => takesDrops() && event.preventDefault());
document.addEventListener("drop", (event) => {
  if (!takesDrops()) return;
  event.preventDefault();
  uploadHere([...event.dataTransfer.files]);
});

byId("folder-form").addEventListener("submit", async (event) => {
  event.preventDefault();
  const name = byId("folder-name").value;
  try {
    await call("folder", { path: child(shown.path, name) }, { method: "PUT" });
    byId("folder-form").reset();
    shown.load();
  } catch (error) {
    report("bad", name, `was not created: ${error.message}`);
  }
});
