"""As much of a Neptune server as the real client needs to log numbers, on loopback."""

import base64
import http.server
import json
import threading
from collections import defaultdict

import jwt

PARAMETERS = {
    "getClientConfig": ["X_Neptune_Api_Token", "alpha"],
    "exchangeApiToken": ["X_Neptune_Api_Token"],
    "getProject": ["projectIdentifier"],
    "createExperiment": ["experimentCreationParams", "X-Neptune-CliVersion"],
    "getExperiment": ["experimentId"],
    "getExperimentAttributes": ["experimentId"],
    "executeOperations": ["experimentId", "operations"],
    "ping": ["experimentId"],
}
BODIES = ("experimentCreationParams", "operations")
NAMES = {"id": "0b5c1f0e-0000-4000-8000-000000000001", "organizationName": "team"}
RUN = NAMES | {"type": "run", "shortId": "GO-1", "projectName": "go", "trashed": False, "attributes": []}


def swagger(host):
    def parameter(name):
        return {"name": name, **({"in": "body", "schema": {}} if name in BODIES else {"in": "query", "type": "string"})}

    def operation(name):
        schema = {} if name == "executeOperations" else {"$ref": "#/definitions/Reply"}
        replies = {"200": {"description": "", "schema": schema}}
        parameters = [parameter(each) for each in PARAMETERS[name]]
        return {"post": {"tags": ["api"], "operationId": name, "parameters": parameters, "responses": replies}}

    paths = {f"/{name}": operation(name) for name in PARAMETERS}
    reply = {"type": "object", "properties": {}}
    return {"swagger": "2.0", "host": host, "schemes": ["http"], "paths": paths, "definitions": {"Reply": reply}}


class NeptuneServer(http.server.ThreadingHTTPServer):
    """`status` is that of every reply. Nothing is answered while `answers` is clear."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.status, self.requests, self.series, self.answers = 200, 0, defaultdict(list), threading.Event()
        self.answers.set()
        self.address = f"http://127.0.0.1:{self.server_port}"
        token = json.dumps({"api_address": self.address, "api_url": self.address, "api_key": "secret"})
        self.env = {
            "NEPTUNE_API_TOKEN": base64.b64encode(token.encode()).decode(),
            "NEPTUNE_PROJECT": "team/go",
            "no_proxy": "127.0.0.1",
        }

    def reply(self, name, body):
        if name == "executeOperations":
            for operation in json.loads(body):
                entries = operation.get("logFloats", {}).get("entries", [])
                self.series[operation["path"]] += [(each["step"], each["value"]) for each in entries]
            return []
        access = jwt.encode({"exp": 2**32, "azp": "client", "iss": self.address}, "k" * 32)
        return {
            "swagger.json": swagger(self.address.removeprefix("http://")),
            "getClientConfig": {"apiUrl": self.address, "applicationUrl": self.address},
            "exchangeApiToken": {"accessToken": access, "refreshToken": access},
            "token": {"access_token": access, "token_type": "Bearer"},
            "getProject": NAMES | {"name": "go", "projectKey": "GO", "version": 2},
        }.get(name, RUN)

    def handle_error(self, *_):
        """A client that was killed has hung up."""


class Handler(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.requests += 1
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.answers.wait()
        if self.server.status != 200:
            return self.send_error(self.server.status)
        reply = json.dumps(self.server.reply(self.path.partition("?")[0].rpartition("/")[2], body)).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(reply)

    do_GET = do_POST

    def log_message(self, *_):
        pass
