// Numbers, times and stored values, as people read them.

import { parse } from "./api.js";
import { el, fill } from "./dom.js";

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
function time(text, write) {
  const date = new Date(text);
  if (Number.isNaN(date.getTime())) return text;
  return el("time", { datetime: date.toISOString(), title: date.toLocaleString() }, write(date));
}

/** Such as "in 3 hours" or "2 days ago". */
export function when(text) {
  return time(text, (date) => {
    const seconds = (date - Date.now()) / 1000;
    if (seconds > -10 && seconds < 1) return "just now";
    const [unit, length] =
      UNITS.find(([, size]) => Math.abs(seconds) >= size * 1.5) ?? UNITS.at(-1);
    return relative.format(Math.round(seconds / length), unit);
  });
}

export const clock = (text) => time(text, (date) => date.toLocaleTimeString());
export const day = (text) => new Date(text).toLocaleDateString(undefined, { dateStyle: "full" });

/** Cuts between characters. */
export function clip(text, length) {
  if (text.length <= length) return text;
  return `${text.slice(0, length).replace(/[\ud800-\udbff]$/, "")}…`;
}

/** Stored text, with its line breaks. Of a long one only the start is laid out until asked for. */
export function prose(text, selector = "div.prose") {
  const block = el(selector, { dir: "auto" }, clip(text, 3000));
  if (text.length > 3000) {
    const all = `Show all ${number(text.length)} characters`;
    const expand = () => {
      fill(block, text).tabIndex = -1;
      block.focus({ preventScroll: true });
    };
    block.append(" ", el("button.quiet", { type: "button", click: expand }, all));
  }
  return block;
}

export const json = (value) => prose(JSON.stringify(value, null, 2), "pre");

/** A tool's arguments or result: indented if it is JSON, and otherwise as it is. */
export function code(text) {
  try {
    return /^\s*[[{]/.test(text) ? json(parse(text)) : prose(text, "pre");
  } catch {
    return prose(text, "pre");
  }
}
