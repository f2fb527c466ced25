// Numbers, times and stored values, as people read them.

import { parse } from "./api.js";
import { el, fill, focus } from "./dom.js";

const UNITS = [
  ["year", 31_536_000],
  ["day", 86_400],
  ["hour", 3_600],
  ["minute", 60],
  ["second", 1],
];
const relative = new Intl.RelativeTimeFormat("en");

export const number = (value) => value.toLocaleString("en");
export const words = (name) => name.replaceAll("_", " ");

export function count(amount, noun) {
  return `${number(amount)} ${noun}${amount === 1 ? "" : "s"}`;
}

export function bytes(size) {
  if (size < 1024) return count(size, "byte");
  const power = Math.min(Math.floor(Math.log2(size) / 10), 3);
  return `${(size / 1024 ** power).toFixed(1)} ${"KMG"[power - 1]}iB`;
}

export function milliseconds(amount) {
  return amount < 1000 ? `${amount} ms` : `${(amount / 1000).toFixed(1)} s`;
}

/** A turn's own timestamp may be any text. */
function time(text, write, selector = "time") {
  const date = new Date(text);
  if (Number.isNaN(date.getTime())) return text;
  return el(selector, { datetime: date.toISOString(), title: date.toLocaleString() }, write(date));
}

function fromNow(date) {
  const seconds = (date - Date.now()) / 1000;
  if (seconds > -60 && seconds < 1) return "just now";
  const [unit, length] = UNITS.find(([, size]) => Math.abs(seconds) >= size * 1.5) ?? UNITS.at(-1);
  return relative.format(Math.round(seconds / length), unit);
}

/** Such as "in 3 hours" or "2 days ago". */
export const when = (text) => time(text, fromNow, "time.relative");

export function updateTimes() {
  for (const shown of document.querySelectorAll("time.relative")) {
    const text = fromNow(new Date(shown.dateTime));
    if (text !== shown.textContent) fill(shown, text);
  }
}

export const clock = (text) => time(text, (date) => date.toLocaleTimeString());
export const day = (text) => new Date(text).toLocaleDateString(undefined, { dateStyle: "full" });

/** Cuts between characters. */
export function clip(text, length) {
  if (text.length <= length) return text;
  return `${text.slice(0, length).replace(/[\ud800-\udbff]$/, "")}…`;
}

/** Of a text that is longer than `length`, only the start is laid out until more is asked for. */
export function clipped(selector, text, length, write = String) {
  const block = el(selector, { dir: "auto" }, write(clip(text, length)));
  if (text.length > length) {
    const all = `Show all ${number(text.length)} characters`;
    const expand = () => focus(fill(block, write(text)), { preventScroll: true });
    block.append(" ", el("button.quiet", { type: "button", click: expand }, all));
  }
  return block;
}

/** Stored text, with its line breaks. */
export const prose = (text, isWhole) => clipped("div.prose", text, isWhole ? text.length : 3000);
export const pre = (text, isWhole) => clipped("pre", text, isWhole ? text.length : 3000);
export const json = (value, isWhole) => pre(JSON.stringify(value, null, 2), isWhole);

/** A tool's arguments or result: indented if it is JSON, and otherwise as it is. */
export function code(text, isWhole) {
  try {
    return /^\s*[[{]/.test(text) ? json(parse(text), isWhole) : pre(text, isWhole);
  } catch {
    return pre(text, isWhole);
  }
}
