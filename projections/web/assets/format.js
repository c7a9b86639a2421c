// Spells numbers and times for people.

const sizeUnits = ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"];

export const count = (n) => Math.round(n).toLocaleString("en");
export const counted = (n, noun) => `${count(n)} ${noun}${n === 1 ? "" : "s"}`;

export function size(bytes) {
  let unit = 0;
  for (; bytes >= 1024; bytes /= 1024) unit++;
  return `${bytes.toFixed(unit > 0 && bytes < 100 ? 1 : 0)} ${sizeUnits[unit]}`;
}

// Both times come from the server, so a browser's wrong clock does not show.
export function ago(then, now) {
  const seconds = Math.max(0, (new Date(now) - new Date(then)) / 1000);
  const [length, unit] = [[86400, "d"], [3600, "h"], [60, "min"]].find(([length]) => seconds >= 2 * length) ?? [1, "s"];
  return `${Math.floor(seconds / length)} ${unit} ago`;
}

// Sweden's form is ISO 8601's, here in the browser's time zone.
export const dateTime = (time) => new Date(time).toLocaleString("sv");
export const timeOfDay = (time) => new Date(time).toLocaleTimeString("sv");
