"""OpenAI's and Anthropic's endpoints for messages, on loopback. They record what they are asked."""

import json
import re
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace


def completion(message):
    reason = "tool_calls" if message and message.get("tool_calls") else "stop"
    choice = {"index": 0, "message": message, "finish_reason": reason}
    return {"id": "c", "object": "chat.completion", "created": 0, "choices": [choice]}


def delta(text, reason=None):
    chunk = {"choices": [{"index": 0, "delta": {"content": text}, "finish_reason": reason}]}
    return f"data: {json.dumps(chunk)}\n\n".encode()


def anthropic_message(message):
    usage = {"input_tokens": 1, "output_tokens": 1}
    return message | {"id": "msg_1", "type": "message", "usage": usage}


REPLIES = {"/v1/chat/completions": completion, "/v1/messages": anthropic_message}


@contextmanager
def stand_in_model(answer, pause=lambda: None):
    """`answer` makes a request's message, or None to fail. `pause` comes before a streamed word."""
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            requests.append(request)
            message = answer(request)
            body = json.dumps(REPLIES[self.path](message) | {"model": request["model"]}).encode()
            if request.get("stream") and message:
                return self.stream(re.findall(r"\S+\s*", message["content"]))
            self.send_response(200 if message else 500)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def stream(self, words):
            self.send_response(200)
            self.send_header("Content-Type", "text/event-stream")
            self.end_headers()
            with suppress(ConnectionError):
                for word in words:
                    pause()
                    self.wfile.write(delta(word))
                self.wfile.write(delta("", "stop") + b"data: [DONE]\n\n")

    class Server(ThreadingHTTPServer):
        request_queue_size = 256

    with Server(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield SimpleNamespace(url=f"http://127.0.0.1:{server.server_port}/v1", requests=requests)
        server.shutdown()
