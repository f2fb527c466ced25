"""An authorization server that grants any client an RS256 token for the resource that it names."""

import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl

import jwt
from cryptography.hazmat.primitives.asymmetric import rsa


class Issuer(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.key = rsa.generate_private_key(public_exponent=65537, key_size=2048)
        threading.Thread(target=self.serve_forever, daemon=True).start()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        url = self.server.url
        if self.path == "/keys":
            public = self.server.key.public_key()
            self.reply({"keys": [jwt.algorithms.RSAAlgorithm.to_jwk(public, as_dict=True)]})
        else:
            endpoints = {"authorization_endpoint": f"{url}/ask", "token_endpoint": f"{url}/token"}
            self.reply({"issuer": url, "jwks_uri": f"{url}/keys"} | endpoints)

    def do_POST(self):
        form = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        claims = {"iss": self.server.url, "sub": "an-agent", "exp": time.time() + 600}
        claims |= {"aud": form["resource"], "scope": form.get("scope", "")}
        token = jwt.encode(claims, self.server.key, "RS256")
        self.reply({"access_token": token, "token_type": "Bearer"})

    def reply(self, document):
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(document).encode())
