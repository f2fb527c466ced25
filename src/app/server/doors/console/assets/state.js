// The state of a live session.

import { get, path } from "./api.js";
import { el } from "./dom.js";
import { json } from "./format.js";
import { fold, hint, meta, paged } from "./parts.js";

export function state(id) {
  const value = async (key) =>
    json((await get(path`sessions/${id}/state/${key}`, { peek: true })).value);
  const row = ({ key, version }) =>
    el(
      "li",
      fold([el("bdi.label", key), meta(`version ${version}`)], () => value(key)),
    );
  const read = (cursor) => get(path`sessions/${id}/state`, { cursor, peek: true });
  return paged("ul.events.state", read, row, hint("No key is set."));
}
