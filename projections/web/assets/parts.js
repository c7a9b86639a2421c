// The pieces that every page is made of. A tone is "good", "warn", "bad", "info" or "plain".

import { el } from "./dom.js";

export const badge = (tone, text) => el(`span.badge.${tone}`, {}, text);
export const notice = (tone, ...content) => el(`p.notice.${tone}`, {}, content);
export const muted = (...content) => el("span.muted", {}, content);

// Shows a user's string exactly: its spaces are kept, and its direction marks do not reach its neighbours.
export const verbatim = (text) => el("bdi", {}, text);

// The address of one of the pages. Parameters that are empty are left out.
export function route(page, parameters) {
  return `#${page}?${new URLSearchParams(Object.entries(parameters).filter(([, value]) => value))}`;
}

export const pathLink = (path, text = path) => el("a", { href: route("files", { path }) }, verbatim(text));

export function card(title, aside, ...content) {
  return el("section.card", { "aria-label": title }, el("div.card-head", {}, el("h2", {}, title), muted(aside)), content);
}

// A column is {title, cell, number}. On a narrow screen each row folds into a block, under its first cell.
export function table(columns, rows, whenEmpty) {
  if (rows.length === 0) return el("p.empty", {}, whenEmpty);
  const cell = (tag, column, attributes, content) => el(column.number ? `${tag}.number` : tag, attributes, content);
  return el("table", {},
    el("thead", {}, el("tr", {}, columns.map((column) => cell("th", column, { scope: "col" }, column.title)))),
    el("tbody", {}, rows.map((row) =>
      el("tr", {}, columns.map((column) => cell("td", column, { "data-title": column.title }, column.cell(row)))))));
}

// Links to the first and the next page of a long list. A cursor says where a page starts.
export function pager(page, parameters, cursor, next) {
  return Boolean(cursor || next) && el("nav.pager", { "aria-label": "More" },
    cursor && el("a.button", { href: route(page, parameters) }, "First page"),
    next && el("a.button", { href: route(page, { ...parameters, cursor: next }) }, "Next page"));
}

export function gauge(share, tone) {
  return el(`svg.gauge.${tone}`, { "aria-hidden": "true" }, el("rect", { width: `${100 * share}%`, height: "100%" }));
}

export const superuserOnly = (what) =>
  notice("info", `${what} name everybody's paths, so only the superuser sees them. Enter that name under “Acting as”.`);
