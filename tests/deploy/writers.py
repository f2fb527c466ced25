"""Callers that append to threads while something is done to a deployment, and count what fails."""

import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from http.client import HTTPException

from client import Client, RefusedError
from machine import SLOW_SECONDS

WRITERS = 4
PAUSE_SECONDS = 0.5


class Writers:
    """Two share each thread. One keeps its connection, and the other makes one for each request."""

    def __init__(self, port, key=None, **thread):
        self.port, self.key = port, key
        with Client(port, key) as client:
            self.threads = [client.call("POST", "/v1/threads", thread)["thread_id"] for _ in "ab"]
        self.acknowledged = [[] for _ in range(WRITERS)]

    @contextmanager
    def writing(self, step):
        """Yields the failures, which are complete after the block. Each writer ends with a turn."""
        failures, stop, before = Counter(), threading.Event(), self.count()
        with ThreadPoolExecutor(WRITERS) as pool:
            writers = [pool.submit(self._write, number, stop) for number in range(WRITERS)]
            started = time.monotonic()
            try:
                yield failures
            finally:
                stop.set()
            for writer in writers:
                failures.update(writer.result())
        seconds, turns = time.monotonic() - started, self.count() - before
        print(f"\n{step}: {seconds:.0f} s, {turns} turns, failed requests: {dict(failures) or 0}")

    def count(self):
        return sum(map(len, self.acknowledged))

    def _write(self, number, stop):
        """A turn that fails is sent again under its key, so none is left in doubt."""
        thread, own, failures = self.threads[number // 2], self.acknowledged[number], []
        with Client(self.port, self.key) as client:
            is_last, deadline = False, time.monotonic() + SLOW_SECONDS
            while not is_last:
                assert time.monotonic() < deadline, Counter(failures)
                is_last, text = stop.wait(PAUSE_SECONDS), f"{number}:{len(own)}"
                turn = {"role": "user", "content": text, "idempotency_key": text}
                try:
                    seq = client.call("POST", f"/v1/threads/{thread}/turns", turn)["last_seq"]
                    own.append((thread, seq, text))
                except (RefusedError, OSError, HTTPException) as error:
                    failures.append(getattr(error, "status", type(error).__name__))
                    client.connection.close()
                    is_last = False
                    time.sleep(PAUSE_SECONDS)
                if number % 2:
                    client.connection.close()
        return failures

    def assert_all_are_stored(self):
        """Each turn is there once, under its acknowledged number and in its writer's order."""
        with Client(self.port, self.key) as client:
            stored = [turn for thread in sorted(self.threads) for turn in client.turns(thread)]
        assert stored == sorted(turn for own in self.acknowledged for turn in own)
        assert all(own and own == sorted(own) for own in self.acknowledged)
