import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { test } from "node:test";
import { setTimeout } from "node:timers/promises";
import { Threadkeep } from "threadkeep";
import { forCall, openSession } from "threadkeep/mcp";
import { z } from "zod";
import { over, someone, texts, urls } from "./support.ts";

const times = (count, work) => Promise.all(Array.from({ length: count }, (_, n) => work(n)));

test("over a bad network every write applies once", async () => {
  await times(8, async (n) => {
    let seed = n + 1;
    const faults = over(() => {
      seed = (seed * 48271) % 2147483647;
      return ["lost", "unanswered", "gateway"][seed % 6];
    });
    const flaky = n % 2 ? someone(faults).once("k") : someone(faults);
    const [thread, { session_id }] = [flaky.thread(), await flaky.startSession()];
    for (const number of [0, 1]) {
      await thread.run(`q${number}`, {}, async (run) => {
        for (const piece of `answer ${number}`) await setTimeout(5, run.write(piece));
      });
    }
    await times(5, () => flaky.updateState(session_id, "n", (count = 0) => count + 1));
    await flaky.uploadArtifact(session_id, "a", "xy");
    assert.ok((await flaky.createTask()).created);

    const keep = someone({}, flaky.userId);
    assert.deepEqual(await texts(keep, thread.continuationId), [
      "q0",
      "answer 0",
      "q1",
      "answer 1",
    ]);
    assert.equal((await keep.getState(session_id, "n")).value, 5);
    assert.equal((await keep.listArtifacts(session_id).all())[0].version, 1);
    for (const list of [keep.listThreads(), keep.listSessions(), keep.listTasks()])
      assert.equal((await list.all()).length, 1);
  });
});

test("at its deadline a call says truly whether it may have applied", async () => {
  const refused = someone({ ...over(() => "lost"), deadline: 200 });
  await assert.rejects(refused.createThread(), { code: "unavailable" });
  const faults = ["unanswered"];
  const flaky = someone({ ...over(() => faults.pop() ?? "lost"), deadline: 500 });
  const { code, idempotencyKey } = await flaky.createThread().catch((error) => error);
  assert.equal(code, "outcome_unknown");
  const keep = someone(
    over((url) => url.startsWith(urls[0]) && "lost"),
    flaky.userId,
  );
  await times(8, () => keep.createThread({ idempotency_key: idempotencyKey }));
  assert.equal((await keep.listThreads().all()).length, 1);
});

test("errors are typed, and a user is never left out", async () => {
  const [all, ada] = [new Threadkeep(urls), someone()];
  const { thread_id } = await ada.createThread();
  for (const stranger of [` ${ada.userId}`, "ádá/&=%"]) {
    await assert.rejects(all.user(stranger).getThread(thread_id), {
      code: "not_found",
      field: "continuation_id",
    });
  }
  for (const blank of ["", " ", null, undefined]) {
    assert.throws(() => all.user(blank), { code: "invalid" });
    await assert.rejects(all.getThread(thread_id, { user_id: blank }), { code: "invalid" });
  }
  await assert.rejects(someone().eraseUser(ada.userId), { code: "forbidden" });
  await assert.rejects(someone().getThread(thread_id, { user_id: ada.userId }), {
    code: "forbidden",
  });
});

test("names stay names, and lists page by themselves", async () => {
  const keep = someone();
  const { session_id } = await keep.startSession();
  const names = ["a/../b", "?x=1#y", "100%", " ü ", "{}", "$&", "..."];
  for (const name of names) await keep.setState(session_id, name, { value: name });
  const keys = (await keep.listState(session_id, { limit: 2 }).all()).map(({ key }) => key);
  assert.deepEqual(keys.sort(), names.sort());
  for (const name of ["", ".", "..", undefined])
    await assert.rejects(keep.deleteState(session_id, name), { code: "invalid" });
  await keep.storeMemory({ content: "Use pools.", project_id: "p", tags: ["a,b"] });
  assert.equal((await keep.getMemories({ project_id: "p", tags: ["a,b"] }).all()).length, 1);
  assert.equal((await keep.searchMemory({ query: "pool", project_id: "p" })).items.length, 1);
});

test("files stream, and go on after a break", async () => {
  const [faults, content] = [[], randomBytes(3_000_000)];
  const keep = someone(over(() => faults.pop()));
  const { session_id } = await keep.startSession();
  await keep.uploadArtifact(session_id, "dir/a b", new Blob([content]).stream());
  faults.push("cut", "cut");
  assert.ok(
    Buffer.concat(await Array.fromAsync(keep.downloadArtifact(session_id, "dir/a b"))).equals(
      content,
    ),
  );
});

test("a follower misses nothing after a break, and a listener is told", async () => {
  const faults = [];
  const keep = someone(over(() => faults.pop()));
  const { thread_id } = await keep.createThread();
  faults.push("cut");
  const events = await keep.follow(thread_id);
  await keep.addTurn(thread_id, { role: "user", content: "while\u2028it was away" });
  const names = [];
  for await (const { name, data } of events) {
    names.push(data.content ?? name);
    if (name === "turn") await keep.deleteThread(thread_id);
  }
  assert.deepEqual(names, ["while\u2028it was away", "ended"]);

  const news = await keep.listen("t");
  await keep.publish({ topic: "t", event: "a: b" });
  for await (const event of news) assert.equal(event, "a: b", news.close());
  faults.push("cut");
  await assert.rejects(Array.fromAsync(await keep.listen("t")), { code: "unavailable" });
});

test("a run keeps its lease, and hears of a cancel", async () => {
  const keep = someone();
  const thread = keep.thread();
  await thread.run("q", { lease: 1.5 }, async (run) => {
    await setTimeout(3000);
    run.write("calling");
    await run.add({ role: "assistant", content: "calling" });
    await run.finish({ role: "assistant", content: "done" });
  });
  const cancelled = thread.run("again", {}, async (run) => {
    run.write("half");
    while ((await keep.getRun(run.continuationId, run.runId)).text !== "half");
    await keep.cancelRun(run.continuationId, run.runId);
    await setTimeout(60_000, undefined, { signal: run.signal });
  });
  await assert.rejects(cancelled, { code: "conflict" });
  await assert.rejects(
    thread.run("and again", {}, (run) => run.write("broken").nothing),
    TypeError,
  );
  assert.deepEqual(await texts(keep, thread.continuationId), [
    "q",
    "calling",
    "done",
    "again",
    "half",
    "and again",
    "broken",
  ]);
});

test("a repeat gives the answer, waits for it or answers afresh", async () => {
  const [keep, asked] = [someone(), []];
  const exchange = (client, key, then = () => {}) =>
    client
      .once(key)
      .thread()
      .run("q", { lease: 1 }, (run) => {
        run.write(`answer ${asked.push(run.messages)}`);
        return then();
      });
  const runs = await times(3, () => exchange(keep, "a", () => setTimeout(1500)));
  runs.push(await exchange(keep, "a"));
  assert.deepEqual(
    runs.map((run) => run.text),
    Array(4).fill("answer 1"),
  );
  assert.deepEqual(await texts(keep, runs[0].continuationId), ["q", "answer 1"]);

  const cut = [];
  const dying = someone({ ...over(() => cut[0]), deadline: 200 }, keep.userId);
  await assert.rejects(
    exchange(dying, "b", async () => cut.push(await setTimeout(300, "lost"))),
    { code: "unavailable" },
  );
  const [afresh, again] = [await exchange(keep, "b"), await exchange(keep, "b")];
  assert.deepEqual(asked.slice(2), [[{ role: "user", content: "q" }]]);
  assert.deepEqual([afresh.text, again.text, again.replayed], ["answer 3", "answer 3", true]);
  assert.deepEqual(await texts(keep, again.continuationId), ["q", "answer 3"]);
});

test("a session has typed state, files and progress, and a repeat changes nothing", async () => {
  const [keep, notices] = [someone(), []];
  const add = async (key, item, session_id = undefined, inputResponses = undefined) => {
    const _meta = { "threadkeep/idempotency_key": key, progressToken: 7 };
    const ctx = {
      mcpReq: {
        _meta,
        inputResponses,
        requestState: () => undefined,
        signal: new AbortController().signal,
        notify: async (one) => notices.push(one.params),
      },
    };
    const session = await openSession(forCall(keep, ctx), ctx, { session_id });
    const cart = await session
      .state("cart", z.array(z.string()), [])
      .update((old) => [...old, item]);
    const before = await (await session.readFile("last.txt"))?.text();
    await session.writeFile("last.txt", item);
    await session.progress(1, 1, "Added");
    return { session, cart, before };
  };
  const [first, repeat] = [await add("1", "tea"), await add("1", "tea")];
  assert.deepEqual(
    [repeat.session.sessionId, repeat.cart, first.before],
    [first.session.sessionId, ["tea"], undefined],
  );
  const { cart, before, session } = await add("2", "jam", first.session.sessionId);
  assert.deepEqual([cart, before, notices[0].progressToken], [["tea", "jam"], "tea", 7]);
  for (const _ of [1, 2]) {
    const nextRound = await add("2", "egg", session.sessionId, { sure: { action: "accept" } });
    assert.deepEqual(nextRound.cart, ["tea", "jam", "egg"]);
  }
  await assert.rejects(session.state("cart", z.number(), 0).get(), z.ZodError);
  await keep.closeSession(session.sessionId);
  await assert.rejects(add("3", "egg", session.sessionId), { code: "not_found" });
});

test("a question waits past its lease or until it is aborted, and a late repeat asks again", async () => {
  const keep = someone();
  const { thread_id: id } = await keep.createThread();
  const ask = (client, question, write) => client.thread(id).run(question, { lease: 1 }, write);
  const echo = (run) => run.write(`on ${run.messages.at(-1).content}`);
  await assert.rejects(ask(keep.once("k"), "q1", () => assert.fail()));
  let waiting: Promise<unknown>;
  await ask(keep, "q2", async (run) => {
    waiting = ask(keep.once("k"), "q1", echo);
    await assert.rejects(ask(keep.until(AbortSignal.timeout(1500)), "never", echo));
    echo(run);
  });
  await waiting;
  await ask(keep.once("k"), "q1", echo);
  assert.deepEqual(await texts(keep, id), ["q1", "q2", "on q2", "q1", "on q1"]);
});

test("a repeat neither updates nor uploads again", async () => {
  const [keep, seen] = [someone(), []];
  const { session_id: id } = await keep.startSession();
  const read = async (name) =>
    String(await Array.fromAsync(keep.downloadArtifact(id, name), (piece) => Buffer.from(piece)));
  for (const _ of [1, 2]) {
    const work = keep.once("k");
    assert.equal(await work.updateState(id, "sum", (old = 100) => seen.push(old) && old - 80), 20);
    await keep.setState(id, "sum", { value: 5 });
    await work.uploadArtifact(id, "f", "old", { expected_version: 0 });
    await keep.uploadArtifact(id, "f", "newer");
  }
  assert.deepEqual([seen, await read("f")], [[100], "newer"]);
  for (const content of ["one", "other"]) {
    await keep.once("k").uploadArtifact(id, "g", content);
    assert.equal(await read("g"), content);
  }
});

test("an upload keeps to its deadline, and a stream's next one leaves a dead replica", async () => {
  const tried = [];
  const dead = someone({
    ...over((url) => tried.push(new URL(url).port) && "lost"),
    deadline: 300,
  });
  for (const _ of [1, 2])
    await assert.rejects(dead.uploadArtifact("s", "f", new Blob([]).stream()));
  assert.notEqual(tried[0], tried[1]);
  await assert.rejects(dead.uploadArtifact("s", "f", randomBytes(5 << 20)), {
    code: "unavailable",
  });
  assert.ok(tried.length < 60);
});
