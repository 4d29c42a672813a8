"""The few blocking requests with which a sandbox sets up its own API server."""

import http.client
import json
import ssl
from pathlib import Path

from truing.kube import wire
from truing.kube.resource import Json
from truing.testing.errors import SandboxError


class Admin:
    """Talks to one API server on loopback, never through a proxy. It works inside a running event loop too."""

    def __init__(self, port: int, ca: Path, token: str) -> None:
        self._port = port
        self._tls = ssl.create_default_context(cafile=ca)
        self._token = token

    def find(self, path: str, *, accept: str = wire.JSON, timeout: float = 60) -> bytes | None:
        """The body at `path`, or None while the server does not serve it, for whatever reason."""
        try:
            status, body = self._send("GET", path, None, {"Accept": accept}, timeout)
        except SandboxError:
            return None
        return body if status == http.client.OK else None

    def create(self, path: str, body: Json) -> Json:
        return self._write("POST", path, body, wire.JSON)

    def apply(self, path: str, body: Json) -> Json:
        """Server-side apply. It fails on a field that the server does not know."""
        query = "?fieldManager=truing-sandbox&force=true"
        return self._write("PATCH", path + query, body, wire.APPLY_PATCH)

    def merge(self, path: str, patch: Json) -> Json:
        """A merge patch. The server drops the fields that it does not know."""
        return self._write("PATCH", path, patch, wire.MERGE_PATCH)

    def _write(self, method: str, path: str, body: Json, content_type: str) -> Json:
        status, text = self._send(method, path, wire.encode(body, content_type), {"Content-Type": content_type}, 60)
        try:
            answer: Json = json.loads(text)
        except ValueError:
            answer = {"message": text.decode(errors="replace")}
        if status >= http.client.MULTIPLE_CHOICES:
            raise SandboxError(f"the API server answered {status}: {answer.get('message')}")
        return answer

    def _send(self, method: str, path: str, body: bytes | None, headers: Json, timeout: float) -> tuple[int, bytes]:
        connection = http.client.HTTPSConnection("127.0.0.1", self._port, context=self._tls, timeout=timeout)
        try:
            connection.request(method, path, body, headers | {"Authorization": f"Bearer {self._token}"})
            response = connection.getresponse()
            return response.status, response.read()
        except (OSError, http.client.HTTPException) as error:
            raise SandboxError(f"the sandbox's API server does not answer: {error}") from error
        finally:
            connection.close()
