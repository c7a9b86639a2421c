// The first page: health, figures, NameNodes, the journal and DataNodes.

import { charts, record } from "./charts.js";
import { byId, el, show } from "./dom.js";
import { ago, count, counted, size, timeOfDay } from "./format.js";
import { badge, card, gauge, muted, table } from "./parts.js";

const maxChanges = 8;
const maxUnfoldedNodes = 40;
const nearlyFull = 0.9;
const adminStates = ["in service", "decommissioning", "decommissioned"];
const naturally = new Intl.Collator("en", { numeric: true }).compare;

const tones = {
  active: "good", standby: "plain", observer: "info", unreachable: "bad",
  voting: "good", "catching up": "warn",
  live: "good", stale: "warn", slow: "warn", dead: "bad", decommissioning: "info", decommissioned: "plain",
};
const state = (name, reason) => el("span", { title: reason }, badge(tones[name], name));
const roleOf = (node) => node.status?.role ?? "unreachable";

const roles = new Map();
const changes = [];

function noteChanges(cluster) {
  for (const node of cluster.nameNodes) {
    const role = roleOf(node);
    if (roles.has(node.name) && roles.get(node.name) !== role) {
      const epoch = role === "active" ? ` in epoch ${node.status.epoch}` : "";
      changes.unshift({ time: cluster.time, text: `${node.name} became ${role}${epoch}` });
    }
    roles.set(node.name, role);
  }
  changes.splice(maxChanges);
}

function health({ problems }) {
  const [tone, verdict] = problems.some((p) => p.severe) ? ["bad", "Needs attention"] : problems.length > 0 ? ["warn", "Degraded"] : ["good", "Healthy"];
  return el(`div.health.${tone}`, {},
    el("h1", {}, verdict),
    problems.length > 0
      ? el("ul", {}, problems.map((problem) => el("li", {}, problem.text)))
      : el("p", {}, "Every daemon answers, and every block has its replicas."));
}

function fullness({ capacity, remaining }) {
  const share = capacity > 0 ? 1 - remaining / capacity : 0;
  return el("div.beside", {}, gauge(share, share > nearlyFull ? "bad" : "good"), muted(`${Math.floor(100 * share)}% full`));
}

function figures({ own, time }) {
  const { Capacity: capacity, Remaining: remaining } = own.fleet;
  const tile = (title, value, ...detail) => el("figure.card.tile", {}, el("figcaption", {}, title), el("strong", {}, value), detail);
  return el("div.tiles", {},
    tile("Files", count(own.files), muted(`${counted(own.folders, "folder")}, ${count(own.openFiles)} open for writing`)),
    tile("Blocks", count(own.blocks), muted(`${count(own.underReplicated)} under-replicated, ${count(own.missing)} missing`)),
    tile("Free space", size(remaining), fullness({ capacity, remaining })),
    tile("Checkpoint", ago(own.imageTime, time), muted(`${counted(own.sinceCheckpoint, "edit")} since`)));
}

function nameNodes(cluster) {
  const figure = (title, of) => ({ title, number: true, cell: ({ status }) => status && of(status) });
  return card("NameNodes", cluster.own.cluster,
    table([
      { title: "Name", cell: (node) => (node.self ? [el("b", {}, node.name), muted(" this one")] : el("a", { href: node.url }, node.name)) },
      { title: "Role", cell: (node) => [state(roleOf(node), node.error), node.status?.safeMode && badge("warn", "safe mode")] },
      figure("Epoch", (status) => status.epoch),
      figure("Txid", (status) => count(status.txid)),
      figure("Lag", (status) => count(Math.max(0, cluster.own.journal.committed - status.txid))),
    ], cluster.nameNodes),
    changes.length > 0 && el("ol.changes", { "aria-label": "Changes of role" },
      changes.map(({ time, text }) => el("li", {}, muted(timeOfDay(time)), ` ${text}`))));
}

function journal({ journal, journalError }) {
  const figure = (title, of) => ({ title, number: true, cell: (member) => !member.error && of(member) });
  return card("Journal", !journalError && `epoch ${journal.epoch}, committed to ${count(journal.committed)}`,
    table([
      { title: "Member", cell: (member) => member.address },
      { title: "State", cell: (member) => state(member.error ? "unreachable" : member.voting ? "voting" : "catching up", member.error) },
      figure("Epoch", (member) => member.promisedEpoch),
      figure("Txid", (member) => count(member.last)),
      figure("Lag", (member) => count(member.lag)),
    ], journal.members));
}

function conditions(node) {
  return el("div.chips", {},
    state(node.dead ? "dead" : node.stale ? "stale" : "live"),
    node.slow && state("slow"),
    node.admin > 0 && state(adminStates[node.admin]),
    node.failedVolumes > 0 && badge("bad", counted(node.failedVolumes, "failed volume")));
}

function dataNodes({ own: { dataNodes }, time }) {
  const columns = [
    { title: "Address", cell: (node) => [node.name, node.host !== node.ip && muted(` ${node.host}`)] },
    { title: "State", cell: (node) => conditions(node) },
    { title: "Disk", cell: fullness },
    { title: "Free", number: true, cell: (node) => size(node.remaining) },
    { title: "Stored", number: true, cell: (node) => size(node.used) },
    { title: "Replicas", number: true, cell: (node) => count(node.replicas) },
    { title: "Transfers", number: true, cell: (node) => count(node.transfers) },
    { title: "Heard", number: true, cell: (node) => ago(node.heard, time) },
  ];
  const sorted = dataNodes.toSorted((a, b) => naturally(a.rack, b.rack) || naturally(a.name, b.name));
  const racks = [...Map.groupBy(sorted, (node) => node.rack)];
  return card("DataNodes", `${counted(dataNodes.length, "node")} on ${counted(racks.length, "rack")}`,
    racks.length === 0 && el("p.empty", {}, "No DataNode has reported yet."),
    racks.map(([rack, nodes]) => el("details.rack", { open: dataNodes.length <= maxUnfoldedNodes },
      el("summary", {}, el("b", {}, rack), muted(` ${nodes.filter((node) => !node.dead).length} of ${nodes.length} alive`)),
      table(columns, nodes))));
}

export function showCluster(cluster) {
  record(cluster);
  noteChanges(cluster);
  const self = cluster.nameNodes.find((node) => node.self);
  document.title = `${self.name} (${roleOf(self)}) · TuskFS`;
  show(byId("self"), el("span", {}, self.name), state(roleOf(self)));
  show(byId("health"), health(cluster));
  show(byId("overview"), figures(cluster), charts(), el("div.pair", {}, nameNodes(cluster), journal(cluster.own)), dataNodes(cluster));
}
