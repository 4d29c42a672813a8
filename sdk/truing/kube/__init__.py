"""An async Kubernetes client for objects of any kind, as plain JSON.

It sends through libcurl, which costs the least CPU. On Windows, or with `transport=OfficialTransport(connection)` from
`truing.kube.official_transport`, it sends through the official client. A transport of your own has one method, `async
send(request: Request) -> Response`, and raises OSError when a connection fails.

It follows `Retry-After` up to 10 times, and repeats a refused or broken connection 3 times. It repeats a create or a
JSON patch only if that was certainly not carried out, and never a timeout. It follows no redirect. A watch event may
have 64 MiB, and an answer 512 MiB.
"""

from typing import TYPE_CHECKING

from truing.lazy_names import imported_on_first_use

if TYPE_CHECKING:
    from truing.kube.builtin import CONFIG_MAPS, CRDS, EVENTS, LEASES, NAMESPACES, SECRETS
    from truing.kube.client import Client, Listing, watch
    from truing.kube.connection import Connection
    from truing.kube.discovery import Catalog, ServedResource
    from truing.kube.errors import (
        ApiError,
        Conflict,
        Forbidden,
        Gone,
        Invalid,
        KubeconfigError,
        KubeError,
        NotFound,
        TimedOut,
        Unauthorized,
        Unreachable,
        UnsafeKubeconfig,
    )
    from truing.kube.resource import Json, Resource
    from truing.kube.selectors import Selector, SelectorError
    from truing.kube.transport import Request, Response, Transport
    from truing.kube.watching import WatchEvent
else:
    __getattr__ = imported_on_first_use(__name__)

__all__ = [
    "CONFIG_MAPS",
    "CRDS",
    "EVENTS",
    "LEASES",
    "NAMESPACES",
    "SECRETS",
    "ApiError",
    "Catalog",
    "Client",
    "Conflict",
    "Connection",
    "Forbidden",
    "Gone",
    "Invalid",
    "Json",
    "KubeError",
    "KubeconfigError",
    "Listing",
    "NotFound",
    "Request",
    "Resource",
    "Response",
    "Selector",
    "SelectorError",
    "ServedResource",
    "TimedOut",
    "Transport",
    "Unauthorized",
    "Unreachable",
    "UnsafeKubeconfig",
    "WatchEvent",
    "watch",
]
