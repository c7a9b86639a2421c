// Small charts of what the page has seen since it was opened. The server keeps no history.

import { el } from "./dom.js";
import { count, size } from "./format.js";
import { muted } from "./parts.js";

const maxSamples = 120;
const minSamples = 10; // Fewer are not stretched over the whole width.
const height = 40;

const samples = [];
let previous;

const sum = (values) => values.reduce((a, b) => a + b, 0);

// Each NameNode counts from its own start, so only those that answered both times can be compared.
function readsSince(before, now) {
  return sum(now.nameNodes.map(({ status }, i) => Math.max(0, status?.reads - before.nameNodes[i]?.status?.reads) || 0));
}

export function record(cluster) {
  const seconds = previous && (new Date(cluster.time) - new Date(previous.time)) / 1000;
  if (seconds > 0) {
    samples.push({
      edits: Math.max(0, cluster.own.txid - previous.own.txid) / seconds,
      reads: readsSince(previous, cluster) / seconds,
      transfers: sum(cluster.own.dataNodes.map((node) => (node.dead ? 0 : node.transfers))),
      used: cluster.own.fleet.Used,
    });
    samples.splice(0, samples.length - maxSamples);
  }
  previous = cluster;
}

function chart(title, key, spell) {
  const values = samples.map((sample) => sample[key]);
  const peak = Math.max(0, ...values);
  const width = Math.max(minSamples, values.length) - 1;
  const left = width - values.length + 1;
  const line = `M${values.map((value, i) => `${left + i} ${(height - 1 - ((height - 4) * value) / (peak || 1)).toFixed(1)}`).join("L")}`;
  return el("figure.card.tile", {},
    el("figcaption", {}, title, muted(`peak ${spell(peak)}`)),
    el("strong", {}, values.length > 0 ? spell(values.at(-1)) : "–"),
    el("svg.chart", { viewBox: `0 0 ${width} ${height}`, preserveAspectRatio: "none", "aria-hidden": "true" },
      values.length > 0 && [el("path.area", { d: `${line}V${height}H${left}z` }), el("path.line", { d: line })]));
}

export const charts = () => el("div.tiles", {},
  chart("Edits/s", "edits", count),
  chart("Reads/s", "reads", count),
  chart("Transfers", "transfers", count),
  chart("Stored", "used", size));
