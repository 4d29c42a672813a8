"""What can go wrong between a kubeconfig and an answer."""

from collections.abc import Mapping
from typing import Literal

from truing.errors import TruingError
from truing.kube.resource import Json

UnsafeFeature = Literal["exec", "auth-provider", "insecure-tls", "file-reference"]


class KubeError(TruingError):
    """The base of this package's errors."""


class KubeconfigError(KubeError):
    """The cluster or the credentials cannot be worked out."""


class NoCluster(KubeconfigError):
    """No kubeconfig was named, there is none in the usual place, and this is not a Pod."""


class UnsafeKubeconfig(KubeconfigError):
    """An untrusted kubeconfig asks for a `feature` that it may not have."""

    def __init__(self, message: str, feature: UnsafeFeature) -> None:
        super().__init__(message)
        self.feature = feature


class Unreachable(KubeError):
    """No whole answer came. This says nothing about the object, and a write may have been carried out."""


class TimedOut(Unreachable):
    """A request or a watch ran out of time."""


class ApiError(KubeError):
    """An answer other than success. `body` is its text; the other fields come from its Status, if it is one."""

    def __init__(
        self,
        status: int,
        reason: str = "",
        message: str = "",
        *,
        details: Json | None = None,
        body: str = "",
        headers: Mapping[str, str] | None = None,
    ) -> None:
        super().__init__(status, reason, message)
        self.status = status
        self.reason = reason
        self.message = message
        self.details = details or {}
        self.causes: list[Json] = self.details.get("causes") or []
        self.body = body
        self.headers = headers or {}

    def __str__(self) -> str:
        code = f"{self.status} {self.reason}".strip()
        return f"{self.message} ({code})" if self.message else code

    @staticmethod
    def from_status(status: Json, *, body: str = "", headers: Mapping[str, str] | None = None) -> "ApiError":
        """The typed error for a Status object, such as that of a watch's ERROR event."""
        code = status["code"] if isinstance(status.get("code"), int) else 500
        details = status["details"] if isinstance(status.get("details"), dict) else None
        reason, message = str(status.get("reason", "")), str(status.get("message", ""))
        return _BY_CODE.get(code, ApiError)(code, reason, message, details=details, body=body, headers=headers)


class Invalid(ApiError):
    """The request or the object is wrong: 400, 422, or the 500 for an apply that does not fit the schema."""


class Unauthorized(ApiError):
    """401: the credentials were refused, also after they were read again."""


class Forbidden(ApiError):
    """403: the account may not do this."""


class NotFound(ApiError):
    """404 from the API server itself: there is no such object, or its kind is not served."""


class Conflict(ApiError):
    """409: the object exists, has changed, or is not the one that a precondition names."""


class Gone(ApiError):
    """410: the resource version or continue token is too old."""


_BY_CODE: dict[int, type[ApiError]] = {
    400: Invalid,
    401: Unauthorized,
    403: Forbidden,
    404: NotFound,
    409: Conflict,
    410: Gone,
    422: Invalid,
}
