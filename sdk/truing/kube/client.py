"""Reads, writes and watches objects of any kind, as plain JSON."""

import builtins
import contextlib
import math
import re
from collections.abc import AsyncGenerator, Awaitable, Mapping
from types import EllipsisType
from typing import Any, Literal, Self

import attrs

from truing.kube import discovery, watching, wire
from truing.kube.connection import Connection
from truing.kube.discovery import Catalog
from truing.kube.errors import Gone, KubeError, NotFound
from truing.kube.managers import DEFAULT_MANAGER
from truing.kube.pacing import RateLimit
from truing.kube.resource import Json, Resource
from truing.kube.selectors import Selector
from truing.kube.session import Session
from truing.kube.transport import Transport
from truing.kube.watching import WatchEvent

PAGE_SIZE = 500

_SELECTED_NAMESPACE = re.compile(r"(?:^|(?<!\\),)metadata\.namespace==?([a-z0-9-]+)(?:,|$)")


@attrs.frozen
class Listing:
    """Objects, and the resource version from which a watch misses nothing that happened to them."""

    items: list[Json] = attrs.field(repr=lambda items: f"<{len(items)} objects>")
    resource_version: str


class Client:
    """A client for one cluster, to be used on one event loop and then closed.

    `timeout` limits each attempt, and the sum of the waits that the server asks for. Waiting for one of the
    `max_connections` or for `qps` does not count, and watches do not take from `max_connections`. A `transport`
    that is passed in stays the caller's to close.

    For one object, no namespace means the connection's. For a list, it means all namespaces.

    Two programs that apply to one object as the same `field_manager` remove each other's fields, so give yours its own.
    The name `truing` is the Pulumi provider's.
    """

    def __init__(
        self,
        connection: Connection | None = None,
        *,
        field_manager: str = DEFAULT_MANAGER,
        transport: Transport | None = None,
        timeout: float | None = 30.0,
        max_connections: int = 32,
        qps: float | None = None,
        burst: int | None = None,
    ) -> None:
        if max_connections < 1 or (timeout is not None and not timeout > 0):
            raise KubeError(f"max_connections and timeout must be above 0, not {max_connections} and {timeout}")
        self.connection = connection or Connection.load()
        self.field_manager = field_manager
        self.timeout = timeout
        self._session = Session(
            self.connection,
            transport=transport,
            timeout=timeout,
            max_connections=max_connections,
            rate_limit=None if qps is None else RateLimit(qps, math.ceil(qps) if burst is None else burst),
        )
        self._catalog: Catalog | None = None
        self._resources: dict[tuple[str, str], Resource] = {}

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        await self._session.close()

    async def get(self, resource: Resource, name: str, *, namespace: str | None = None) -> Json:
        return await self._session.request("GET", self._path(resource, namespace, name))

    async def find(self, resource: Resource, name: str, *, namespace: str | None = None) -> Json | None:
        """None only when the API server itself says that the object, or its kind, is not there."""
        try:
            return await self.get(resource, name, namespace=namespace)
        except NotFound:
            return None

    async def list(
        self,
        resource: Resource,
        *,
        namespace: str | None = None,
        label_selector: Selector | str | None = None,
        field_selector: str | None = None,
        page_size: int | None = PAGE_SIZE,
    ) -> Listing:
        """Every matching object as of one moment, or an error; never a part."""

        async def collect(size: int | None) -> Listing:
            items: builtins.list[Json] = []
            async for page in self.pages(
                resource,
                namespace=namespace,
                label_selector=label_selector,
                field_selector=field_selector,
                page_size=size,
            ):
                items += page.items
            return Listing(items, page.resource_version)

        with contextlib.suppress(Gone):
            return await collect(page_size)
        return await collect(None)  # the continue token expired; a single page has none that could

    async def pages(
        self,
        resource: Resource,
        *,
        namespace: str | None = None,
        label_selector: Selector | str | None = None,
        field_selector: str | None = None,
        page_size: int | None = PAGE_SIZE,
    ) -> AsyncGenerator[Listing, None]:
        """A list, page by page. Raises Gone if it is read so slowly that the server forgets where it was."""
        # Given only as a field selector, a namespace makes the server misread its own continue token.
        selected = _SELECTED_NAMESPACE.search(field_selector or "")
        path = resource.path(namespace or (selected[1] if selected else None))
        query = {
            "labelSelector": str(label_selector or "") or None,
            "fieldSelector": field_selector or None,
            "limit": page_size,
        }
        while True:
            page = await self._session.request("GET", path, query=query)
            if "items" not in page or not isinstance(metadata := page.get("metadata"), dict):
                raise KubeError(f"{self.connection.server} did not answer {path} with a list")
            items = page["items"] or []
            for item in items:
                item.setdefault("apiVersion", resource.api_version)
                item.setdefault("kind", resource.kind)
            yield Listing(items, metadata.get("resourceVersion", ""))
            if not (token := metadata.get("continue")):
                return
            query["continue"] = token

    async def create(self, resource: Resource, obj: Json, *, dry_run: bool = False) -> Json:
        path = self._path(resource, obj.get("metadata", {}).get("namespace"))
        return await self._write("POST", path, _typed(resource, obj), wire.JSON, dry_run)

    async def apply(
        self,
        resource: Resource,
        obj: Json,
        *,
        force: bool = True,
        dry_run: bool = False,
        subresource: str | None = None,
        field_manager: str | None = None,
    ) -> Json:
        """Server-side apply. With `metadata.uid` it neither creates nor touches another object of that name."""
        path = self._path_of(resource, obj, subresource)
        return await self._write("PATCH", path, _typed(resource, obj), wire.APPLY_PATCH, dry_run, field_manager, force)

    async def replace(
        self, resource: Resource, obj: Json, *, subresource: str | None = None, dry_run: bool = False
    ) -> Json:
        path = self._path_of(resource, obj, subresource)
        return await self._write("PUT", path, _typed(resource, obj), wire.JSON, dry_run)

    async def patch(
        self,
        resource: Resource,
        name: str,
        patch: Json | builtins.list[Json],
        *,
        namespace: str | None = None,
        subresource: str | None = None,
        dry_run: bool = False,
    ) -> Json:
        """A dict is a merge patch, and a list a JSON patch."""
        path = self._path(resource, namespace, name, subresource)
        return await self._write("PATCH", path, patch, _patch_type(patch), dry_run)

    async def delete(
        self,
        resource: Resource,
        name: str,
        *,
        namespace: str | None = None,
        uid: str | None = None,
        resource_version: str | None = None,
        propagation: Literal["Background", "Foreground", "Orphan"] | None = None,
        dry_run: bool = False,
    ) -> Json:
        """Returns a Status or the object. Raises Conflict if `uid` or `resource_version` does not match."""
        options = {
            "apiVersion": "v1",
            "kind": "DeleteOptions",
            "preconditions": {"uid": uid, "resourceVersion": resource_version},
            "propagationPolicy": propagation,
            "dryRun": ["All"] if dry_run else None,  # the server reads this one; audit logs show the query's
        }
        path = self._path(resource, namespace, name)
        return await self._session.request("DELETE", path, query={"dryRun": options["dryRun"]}, body=options)

    async def request(
        self,
        method: str,
        path: str,
        *,
        query: Mapping[str, Any] | None = None,
        body: object = None,
        content_type: str | None = None,
        accept: str = wire.JSON,
    ) -> Json:
        """Any request whose body and answer are JSON, with the same credentials, retries and errors."""
        method = method.upper()
        if method not in ("GET", "POST", "PUT", "PATCH", "DELETE"):
            raise KubeError(f"the method must be GET, POST, PUT, PATCH or DELETE, not {method!r}")
        if content_type is None:
            content_type = _patch_type(body) if method == "PATCH" else wire.JSON
        elif wire.APPLY_PATCH.startswith(f"{content_type};"):
            content_type = wire.APPLY_PATCH
        return await self._session.request(
            method, path, query=query or {}, body=body, content_type=content_type, accept=accept
        )

    def watch(
        self,
        path: str,
        /,
        *,
        request_timeout: float | EllipsisType | None = ...,
        idle_timeout: float | None = None,
        **query: Any,
    ) -> AsyncGenerator[WatchEvent, None]:
        """The events of one connection, which closes when the consumer leaves. It does not resume.

        `query` takes any parameter of the API, in camelCase or snake_case. `request_timeout` limits the whole watch:
        by default to the client's timeout, on top of any `timeoutSeconds`. `idle_timeout` limits each silence. Both
        raise TimedOut, and None means no limit. An answer other than 200 raises ApiError.
        """
        query = watching.camel_case(query)
        if request_timeout is ...:
            asked = str(query.get("timeoutSeconds"))
            request_timeout = self.timeout and self.timeout + (int(asked) if asked.isdecimal() else 0)
        return watching.events(self._session, path, query, request_timeout, idle_timeout)

    async def discover(self, *, refresh: bool = False) -> Catalog:
        """Everything that is served. The answer is kept until `refresh`, unless a group failed."""
        if refresh or self._catalog is None or self._catalog.failed:
            self._catalog = await discovery.discover(self._session)
            self._resources.clear()
        return self._catalog

    async def resource_for(self, api_version: str, kind: str) -> Resource:
        """Raises NotFound for a kind that is not served, and asks again the next time."""
        if (api_version, kind) not in self._resources:
            group, _, version = api_version.rpartition("/")
            for served in await discovery.served_in(self._session, group, version):
                self._resources[api_version, served.resource.kind] = served.resource
        if (resource := self._resources.get((api_version, kind))) is None:
            message = f"{self.connection.server} does not serve {kind} in {api_version}: is its CRD installed?"
            raise NotFound(404, "NotFound", message)
        return resource

    async def schema(self, resource: Resource) -> Json | None:
        """The kind's OpenAPI v3 schema, read afresh and with references inlined; None if it is not published."""
        return await discovery.schema(self._session, resource)

    def _path(
        self, resource: Resource, namespace: str | None, name: str | None = None, subresource: str | None = None
    ) -> str:
        return resource.path(namespace or self.connection.namespace, name, subresource)

    def _path_of(self, resource: Resource, obj: Json, subresource: str | None) -> str:
        metadata = obj.get("metadata") or {}
        if not metadata.get("name"):
            raise KubeError(f"the {resource.kind} has no metadata.name")
        return self._path(resource, metadata.get("namespace"), metadata["name"], subresource)

    def _write(
        self,
        method: str,
        path: str,
        body: object,
        content_type: str,
        dry_run: bool,
        field_manager: str | None = None,
        force: bool | None = None,
    ) -> Awaitable[Json]:
        target = path + wire.write_query(field_manager or self.field_manager, force)
        query = {"dryRun": "All"} if dry_run else None
        return self._session.request(method, target, query=query, body=body, content_type=content_type)


async def watch(
    path: str,
    /,
    *,
    connection: Connection | None = None,
    transport: Transport | None = None,
    **query: Any,
) -> AsyncGenerator[WatchEvent, None]:
    """`Client.watch` on a client of its own, by default for the environment's cluster."""
    async with (
        Client(connection, transport=transport) as client,
        contextlib.aclosing(client.watch(path, **query)) as events,
    ):
        async for event in events:
            yield event


def _typed(resource: Resource, obj: Json) -> Json:
    return {"apiVersion": resource.api_version, "kind": resource.kind, **obj}


def _patch_type(patch: object) -> str:
    return wire.JSON_PATCH if isinstance(patch, list) else wire.MERGE_PATCH
