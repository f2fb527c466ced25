"""A load balancer with no affinity: each request goes to the next server that takes it."""

import http.client
import itertools
import threading
from collections import Counter
from contextlib import closing, contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from servers import DEADLINE_SECONDS


class Forwarder(BaseHTTPRequestHandler):
    def forward(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        for _ in self.server.ports:
            port = next(self.server.turns)
            with closing(http.client.HTTPConnection("127.0.0.1", port, DEADLINE_SECONDS)) as to:
                try:
                    to.connect()
                except ConnectionRefusedError:
                    continue
                self.server.served[port] += 1
                # If either end breaks off, so does the other.
                with suppress(OSError, http.client.HTTPException):
                    to.request(self.command, self.path, body, dict(self.headers))
                    self.relay(to.getresponse())
                return

    def relay(self, reply):
        self.send_response_only(reply.status)
        for name, value in reply.getheaders():
            if name.lower() not in ("transfer-encoding", "connection"):
                self.send_header(name, value)
        self.end_headers()
        while piece := reply.read1():
            self.wfile.write(piece)

    do_GET = do_POST = do_DELETE = forward


class Balancer(ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self, ports):
        super().__init__(("127.0.0.1", 0), Forwarder)
        self.ports, self.turns, self.served = ports, itertools.cycle(ports), Counter()
        self.url = f"http://127.0.0.1:{self.server_port}"


@contextmanager
def round_robin(servers):
    with Balancer([server.port for server in servers]) as balancer:
        threading.Thread(target=balancer.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield balancer
        finally:
            balancer.shutdown()
