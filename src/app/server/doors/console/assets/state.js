// The state of a live session.

import { get, mayWrite, path } from "./api.js";
import { el, fill } from "./dom.js";
import { json } from "./format.js";
import { fold, hint, meta, more, paged } from "./parts.js";

function keys(id) {
  const value = async (key) => json((await get(path`sessions/${id}/state/${key}`)).value);
  const row = ({ key, version }) =>
    el(
      "li",
      fold([el("bdi.label", key), meta(`version ${version}`)], () => value(key)),
    );
  const read = (cursor) => get(path`sessions/${id}/state`, { cursor });
  return paged("ul.events.state", read, row, hint("No key is set."));
}

/** State has no `peek`, so a credential whose reads renew is asked first. */
export async function state(id) {
  if (!mayWrite()) return keys(id);
  const holder = el("div");
  const load = async () => ({ first: fill(holder, await keys(id)), isLast: true });
  return fill(
    holder,
    el("div.actions", more("Show the state", load), hint("Reading it renews the session.")),
  );
}
