// The files of a live session.

import { path, peek, remove, send } from "./api.js";
import { destructive } from "./confirm.js";
import { el, fill } from "./dom.js";
import { bytes, pre, when } from "./format.js";
import { fold, hint, meta, paged, problem } from "./parts.js";

const PREVIEW_BYTES = 64 * 1024;
/** A download that needs a credential passes through the tab's memory. */
const DOWNLOAD_BYTES = 256 * 1024 * 1024;

async function preview(route, size) {
  if (!size) return hint("It is empty.");
  const headers = { Range: `bytes=0-${PREVIEW_BYTES - 1}` };
  const start = await (await send("GET", route, { query: { peek: true }, headers })).arrayBuffer();
  const isCut = size > PREVIEW_BYTES;
  try {
    const text = new TextDecoder("utf-8", { fatal: true }).decode(start, { stream: isCut });
    return el("div", pre(text), isCut && hint(`These are its first ${bytes(PREVIEW_BYTES)}.`));
  } catch {
    return hint("It is not text.");
  }
}

function download(route, { name, size }, outcome) {
  if (size > DOWNLOAD_BYTES) return hint("It is too large for the console; fetch it over REST.");
  const click = async () => {
    try {
      const href = URL.createObjectURL(
        await (await send("GET", route, { query: { peek: true } })).blob(),
      );
      el("a", { href, download: name.split("/").at(-1) }).click();
      setTimeout(() => URL.revokeObjectURL(href), 60_000);
    } catch (error) {
      fill(outcome, problem(error));
    }
  };
  return el("button", { type: "button", click }, "Download");
}

function row(id, artifact) {
  const route = path`sessions/${id}/artifacts/${artifact.name}`;
  const deletion = {
    verb: "Delete",
    question: "Delete this artifact?",
    detail: [el("code", artifact.name), " goes for good."],
    act: async () => {
      await remove(route, { expected_version: artifact.version });
      return "The artifact is deleted.";
    },
  };
  const body = async () => {
    const outcome = el("div");
    const actions = el("div.actions", download(route, artifact, outcome), destructive(deletion));
    return el("div", await preview(route, artifact.size).catch(problem), actions, outcome);
  };
  const about = meta(
    bytes(artifact.size),
    `version ${artifact.version}`,
    when(artifact.updated_at),
  );
  return el("li", fold([el("bdi.label", artifact.name), about], body));
}

export async function artifacts(id) {
  const read = (cursor) => peek(path`sessions/${id}/artifacts`, { cursor });
  try {
    return await paged("ul.events", read, (artifact) => row(id, artifact), hint("There are none."));
  } catch (error) {
    // The server may have no object storage, which is a choice and no fault.
    if (error.code === "unavailable") return hint(error.message);
    throw error;
  }
}
