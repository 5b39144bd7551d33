"""The HTTP server: authentication, the traffic log and injected faults."""

import base64
import gzip
import json
import os
import re
import socket
import tempfile
import threading
from dataclasses import dataclass, field
from email.utils import format_datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

from tests.support.sandbox import graph, rest, transport
from tests.support.sandbox.hub import Hub
from tests.support.sandbox.model import Refusal
from tests.support.sandbox.shapes import Shapes

# The same API is served as github.com and as Enterprise Server lay it out.
_ENTERPRISE_PREFIX = re.compile(r"^/api(/v3)?(?=/)")
# Git makes many small files, which cost a third as much in memory as on a disk.
SCRATCH = "/dev/shm" if os.access("/dev/shm", os.W_OK) else None


@dataclass
class Request:
    method: str
    path: str
    query: dict
    headers: dict
    body: bytes
    # Set once it is served.
    route: str = None
    status: int = None
    answer: object = None
    # What a GraphQL query cost.
    points: int = 0

    @property
    def is_git(self):
        return transport.PATH.fullmatch(self.path) is not None

    @property
    def is_write(self):
        is_read = self.path.endswith(("/graphql", "git-upload-pack"))
        return self.method != "GET" and not is_read


@dataclass
class Fault:
    """What an interceptor returns to fail a request. With no status, the line drops."""

    status: int = 502
    message: str = "Server Error"
    after_effect: bool = False
    headers: dict = field(default_factory=dict)


@dataclass
class _Response:
    status: int
    body: bytes
    content_type: str = "application/json; charset=utf-8"
    headers: dict = field(default_factory=dict)


def _error(request, status, message, headers):
    if request.is_git:
        challenge = (
            {"WWW-Authenticate": 'Basic realm="sandbox"'} if status == 401 else {}
        )
        return _Response(status, f"{message}\n".encode(), "text/plain", challenge)
    request.answer = {
        "message": message,
        "documentation_url": "",
        "status": str(status),
    }
    return _Response(status, json.dumps(request.answer).encode(), headers=headers)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    # Buffered, so that the headers and the body leave in one write.
    wbufsize = 2**16

    def log_message(self, *arguments):
        pass

    def date_time_string(self, timestamp=None):
        with self.server.sandbox.lock:
            return format_datetime(self.server.sandbox.hub.clock.now(), usegmt=True)

    def _read_body(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        while self.headers.get("Transfer-Encoding") == "chunked":
            size = int(self.rfile.readline(), 16)
            body += self.rfile.read(size + 2)[:-2]
            if size == 0:
                break
        is_packed = self.headers.get("Content-Encoding") == "gzip"
        return gzip.decompress(body) if is_packed else body

    def _handle(self):
        url = urlsplit(self.path)
        query = dict(parse_qsl(url.query))
        request = Request(
            self.command, url.path, query, self.headers, self._read_body()
        )
        response = self.server.sandbox.respond(request)
        if response is None:
            self.close_connection = True
            return
        self.send_response(response.status)
        self.send_header("Content-Type", response.content_type)
        self.send_header("Content-Length", str(len(response.body)))
        for name, value in response.headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(response.body)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = _handle


class Sandbox:
    """`example/project`, with one commit on main, and four tokens."""

    def __init__(self, port=0):
        self._directory = tempfile.TemporaryDirectory(prefix="sandbox-", dir=SCRATCH)
        self._server = ThreadingHTTPServer(("127.0.0.1", port), _Handler)
        self._server.sandbox = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        self.lock = threading.RLock()
        self.traffic = []
        # Called with each request before it is served. It may return a Fault.
        self.interceptor = None
        # What is about to happen, and does as soon as the bot waits.
        self.meanwhile = []
        self.hub = hub = Hub(Path(self._directory.name))
        self.tokens = {
            n: hub.issue_token(n) for n in ("maintainer", "author", "stranger")
        }
        self.tokens["bot"] = hub.issue_token("github-actions[bot]", "actions")
        self.repo = repo = hub.create_repo(
            hub.account("example", "Organization"), "project"
        )
        maintainer = hub.account("maintainer")
        repo.roles = {maintainer: "maintain", hub.account("author"): "write"}
        first = repo.store.write_commit(
            *([], {"README.md": "# Project\n"}, "Start the project\n"),
            *((maintainer.login, maintainer.email), hub.clock.now()),
        )
        hub.move_branch(self.tokens["maintainer"], repo, "main", first)

    def __enter__(self):
        self._is_open = True
        self._listener = threading.Thread(target=self._listen)
        self._listener.start()
        return self

    def _listen(self):
        while self._is_open:
            self._server.handle_request()

    def __exit__(self, *error):
        self._is_open = False
        # A last connection wakes the listener, which therefore never has to poll.
        socket.create_connection(self._server.server_address).close()
        self._listener.join()
        self._server.server_close()
        for repo in self.hub.repos.values():
            repo.store.close()
        self._directory.cleanup()

    def pause(self, seconds):
        with self.lock:
            self.hub.clock.advance(seconds=seconds)
            while seconds and self.meanwhile:
                self.meanwhile.pop()()

    def description(self):
        return {
            "api_url": self.url,
            "server_url": self.url,
            "repository": self.repo.full_name,
            "tokens": {name: token.secret for name, token in self.tokens.items()},
        }

    def respond(self, request):
        fault = self.interceptor(request) if self.interceptor else None
        with self.lock:
            self.traffic.append(request)
            if fault is None or fault.after_effect:
                try:
                    response = self._serve(request)
                except Refusal as refusal:
                    response = _error(
                        request, refusal.status, str(refusal), refusal.headers
                    )
            if fault:
                response = fault.status and _error(
                    request, fault.status, fault.message, fault.headers
                )
            request.status = response and response.status
            return response

    def token_of(self, request):
        scheme, _, secret = request.headers.get("Authorization", "").partition(" ")
        if not scheme:
            return None
        candidates = [secret]
        if scheme.lower() == "basic":
            candidates = base64.b64decode(secret).decode().split(":")
        for candidate in candidates:
            if candidate in self.hub.tokens:
                return self.hub.tokens[candidate]
        raise Refusal(401, "Bad credentials")

    def _serve(self, request):
        token = self.token_of(request)
        if request.is_git:
            content_type, output = transport.serve(self.hub, token, request)
            return _Response(200, output, content_type)
        if request.path in self.hub.downloads:
            if token:
                raise Refusal(400, "A token was sent to the host that keeps the logs")
            return _Response(200, self.hub.downloads[request.path], "text/plain")
        if token is None and request.method != "GET":
            raise Refusal(401, "Requires authentication")
        path = _ENTERPRISE_PREFIX.sub("", request.path)
        resource = "graphql" if path == "/graphql" else "core"
        try:
            response = self._serve_api(request, token, path)
        except Refusal as refusal:
            response = _error(request, refusal.status, str(refusal), refusal.headers)
        response.headers |= self.hub.limits.headers(token, resource)
        if token and token.kind == "pat" and not token.is_fine_grained:
            optional = {
                "workflow": token.may_push_workflows,
                "read:org": token.may_read_teams,
            }
            scopes = ["repo", *filter(optional.get, optional)]
            response.headers["X-OAuth-Scopes"] = ", ".join(scopes)
        return response

    def _serve_api(self, request, token, path):
        shapes = Shapes(self.hub, self.url + request.path.removesuffix(path), self.url)
        try:
            body = json.loads(request.body or "{}")
        except ValueError:
            raise Refusal(400, "Problems parsing JSON") from None
        call = rest.Call(
            self.hub, shapes, token, self.url + request.path, request.query, body
        )
        try:
            if (request.method, path) == ("POST", "/graphql"):
                request.route, status = path, 200
                query, variables = body["query"], body.get("variables")
                request.answer, request.points = graph.execute(
                    self.hub, shapes, token, query, variables
                )
            else:
                if not self.hub.limits.charge(token, "core"):
                    raise Refusal(403, "API rate limit exceeded for installation.")
                request.route, status, handler, call.path = rest.find_route(
                    request.method, path
                )
                request.answer = handler(call)
        except KeyError as missing:
            raise Refusal(422, f"Invalid request. {missing} wasn't supplied.") from None
        content = b"" if status in (204, 302) else json.dumps(request.answer).encode()
        return _Response(status, content, headers=call.headers)
