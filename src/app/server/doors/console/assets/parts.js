// The pieces that pages are made of.

import { el, fill, focus, isPresent } from "./dom.js";

export function heading(title, ...actions) {
  return el("div.heading", el("h1", { dir: "auto" }, title), el("div.actions", actions));
}

export function section(title, ...content) {
  return el("section", el("h2", title), content);
}

export function badge(text, tone = "plain") {
  return el(`span.badge.${tone}`, text);
}

/** One line of small facts. */
export function meta(...items) {
  const shown = items.flat().filter(isPresent);
  return el(
    "div.meta",
    shown.map((item) => el("bdi", item)),
  );
}

/** Names and values. Those without a value are left out. */
export function facts(values) {
  const rows = Object.entries(values).filter(([, value]) => isPresent(value));
  return el(
    "dl.facts",
    rows.map(([name, value]) => el("div", el("dt", name), el("dd", value))),
  );
}

/** Its content is built when it is first opened. */
export function fold(summary, build) {
  const details = el("details", el("summary", summary));
  const show = async () => details.append(await Promise.resolve().then(build).catch(problem));
  details.addEventListener("toggle", show, { once: true });
  return details;
}

export function empty(text, command) {
  return el("div.empty", el("p", text), command ? el("pre", command) : null);
}

export function problem(error) {
  // The API's own words here are advice for a model.
  const gone = "It has expired or been deleted, or it is someone else's.";
  return el("p.problem", { role: "alert" }, error.code === "not_found" ? gone : error.message);
}

export function field(label, control) {
  return el("label.field", el("span", label), control);
}

/** `options` are pairs of a value and its label. */
export function choice(options, chosen, attributes) {
  const option = ([value, label]) => el("option", { value, selected: value === chosen }, label);
  return el("select", attributes, options.map(option));
}

/** A button that loads more. `load` gives the element to go on from, and whether more is left. */
export function more(label, load) {
  const holder = el("div.more");
  const click = async () => {
    button.disabled = true;
    try {
      const { first, isLast } = await load();
      fill(holder, !isLast && button);
      focus(first);
    } catch (error) {
      fill(holder, button, problem(error));
      button.disabled = false;
      button.focus();
    }
    button.disabled = false;
  };
  const button = el("button", { type: "button", click }, label);
  return fill(holder, button);
}

/** A list that follows `next_cursor`. `read` takes a cursor, and `nothing` stands for no items. */
export async function paged(selector, read, row, nothing) {
  let page = await read();
  if (!page.items.length && !page.next_cursor) return nothing;
  const list = el(selector, page.items.map(row));
  const load = async () => {
    page = await read(page.next_cursor);
    const rows = page.items.flatMap(row);
    list.append(...rows);
    return { first: rows[0], isLast: !page.next_cursor };
  };
  return el("div", list, page.next_cursor ? more("Show more", load) : null);
}
