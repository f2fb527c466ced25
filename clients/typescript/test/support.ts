import { Threadkeep } from "threadkeep";

export const urls = process.env.THREADKEEP_URL.split(",");

/** A client for a user that no other test has. */
export function someone(options = {}, user = crypto.randomUUID()) {
  return new Threadkeep(urls, options).user(user);
}

/** `fault` says what becomes of a request: nothing, "lost", "unanswered", "gateway" or "cut". */
export function over(fault) {
  const broken = (code) => new TypeError("fetch failed", { cause: { code } });
  return {
    async fetch(url, init) {
      const kind = fault(url);
      if (kind === "lost") throw broken("ECONNREFUSED");
      const response = await fetch(url, init);
      if (!kind) return response;
      const reader = response.body.getReader();
      const { value } = await reader.read();
      await reader.cancel();
      if (kind === "unanswered") throw broken("ECONNRESET");
      if (kind === "gateway") return new Response("<html>", { status: 502 });
      const pieces = [value.slice(0, 1000)];
      const pull = (to) =>
        pieces.length ? to.enqueue(pieces.pop()) : to.error(broken("ECONNRESET"));
      return new Response(new ReadableStream({ pull }, { highWaterMark: 0 }), response);
    },
  };
}

export async function texts(keep, thread) {
  return (await Array.fromAsync(keep.turns(thread))).map((turn) => turn.content);
}
