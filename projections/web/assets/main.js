// Shows the page that the address names, and keeps the cluster's figures fresh behind all of them.

import { openEdits, openOpenFiles } from "./activity.js";
import { call, chooseUser, poll } from "./api.js";
import { showCluster } from "./cluster.js";
import { byId, el, show } from "./dom.js";
import { openFiles } from "./files.js";
import { timeOfDay } from "./format.js";
import { notice } from "./parts.js";

const clusterPeriodMillis = 1000;
const clusterTimeoutMillis = 10000;

// Each is called with {parameters, user, signal}. The signal ends when the reader leaves the page.
const pages = { cluster() {}, files: openFiles, open: openOpenFiles, edits: openEdits };

let leave;
let user;
let lastSeen;

function navigate() {
  const [, named, query] = location.hash.match(/^#?([^?]*)(.*)/);
  const page = Object.hasOwn(pages, named) ? named : "cluster";
  for (const name of Object.keys(pages)) {
    byId(name).hidden = name !== page;
    document.querySelector(`header nav a[href="#${name}"]`).ariaCurrent = name === page ? "page" : null;
  }
  leave?.abort();
  leave = new AbortController();
  if (user) pages[page]({ parameters: new URLSearchParams(query), user, signal: leave.signal });
}

async function identify() {
  user = await call("user");
  if (document.activeElement !== byId("user") || !byId("user").value) byId("user").value = user.name;
  navigate();
}

function showSilence(error) {
  const others = lastSeen?.nameNodes.filter((node) => !node.self) ?? [];
  document.body.classList.add("stale");
  show(byId("connection"), notice("bad", el("span", {},
    el("b", {}, "This NameNode does not answer"), ` (${error.message}).`,
    lastSeen && ` The figures are from ${timeOfDay(lastSeen.time)}.`,
    others.map((node, i) => [i === 0 ? " Try " : " or ", el("a", { href: node.url }, node.name)]))));
}

addEventListener("hashchange", navigate);
byId("user-form").addEventListener("submit", (event) => {
  event.preventDefault();
  chooseUser(byId("user").value.trim());
  identify().catch(showSilence);
});

navigate();
poll(clusterPeriodMillis, null, async () => {
  if (!user) await identify();
  lastSeen = await call("cluster", {}, { signal: AbortSignal.timeout(clusterTimeoutMillis) });
  document.body.classList.remove("stale");
  show(byId("connection"));
  showCluster(lastSeen);
}, showSilence);
