// Reads a thread's server-sent events. `EventSource` cannot send a credential, so this uses `fetch`.

import { path, send } from "./api.js";
import { refresh } from "./place.js";

/** The server says something every 15 seconds, so a stream that is silent for this long is dead. */
const SILENCE_MS = 45_000;
const [FIRST_PAUSE_MS, LONGEST_PAUSE_MS] = [500, 8000];

function eventOf(frame) {
  const value = (name) =>
    frame
      .split("\n")
      .find((line) => line.startsWith(`${name}: `))
      ?.slice(name.length + 2);
  return { id: value("id"), type: value("event"), data: JSON.parse(value("data") ?? "{}") };
}

/** Gives the frames that arrive together, until the stream ends or `signal` does. */
async function* batches(route, request, signal) {
  const cut = new AbortController();
  const stop = () => cut.abort();
  let timer = setTimeout(stop, SILENCE_MS);
  // A browser has six connections for a host, which hidden tabs would use up.
  document.addEventListener("visibilitychange", stop, { signal: cut.signal });
  signal.addEventListener("abort", stop, { signal: cut.signal });
  try {
    const { body } = await send("GET", route, { ...request, signal: cut.signal });
    const reader = body.pipeThrough(new TextDecoderStream()).getReader();
    let rest = "";
    for (let piece = await reader.read(); !piece.done; piece = await reader.read()) {
      clearTimeout(timer);
      timer = setTimeout(stop, SILENCE_MS);
      const frames = (rest + piece.value).split("\n\n");
      rest = frames.pop();
      if (frames.length) yield frames.map(eventOf);
    }
  } finally {
    clearTimeout(timer);
    stop();
  }
}

/**
 * Gives `take` the events after the turn `after`, until the thread or `signal` ends. If `take` fails,
 * it gets the same events again. `report` hears "live", "reconnecting" with the error, or "ended".
 */
export async function follow(id, after, { take, report, signal }) {
  const request = { query: { after_seq: after }, headers: {} };
  let pause = FIRST_PAUSE_MS;
  while (!signal.aborted) {
    let failure;
    try {
      for await (const batch of document.hidden
        ? []
        : batches(path`threads/${id}/events`, request, signal)) {
        if (batch.some((event) => event.type === "ended")) return report("ended");
        await take(batch.filter((event) => event.type));
        const last = batch.findLast((event) => event.id);
        if (last) request.headers["Last-Event-ID"] = last.id;
        pause = FIRST_PAUSE_MS;
        report("live");
      }
    } catch (error) {
      failure = error;
    }
    if (signal.aborted) return;
    if (failure?.code === "not_found") return report("ended");
    if (failure?.code === "unauthorized") return refresh();
    report("reconnecting", failure);
    await new Promise((resolve) => setTimeout(resolve, pause));
    pause = document.hidden ? FIRST_PAUSE_MS : Math.min(pause * 2, LONGEST_PAUSE_MS);
  }
}
