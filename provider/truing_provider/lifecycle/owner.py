"""Who owns an object, and the annotations that say so. They are a stored format."""

import json
import secrets
from collections.abc import Mapping
from typing import Any, Self

import attrs

from truing.kube import Json

OWNER = "truing.dev/owner"
TOKEN = "truing.dev/token"
RELEASABLE = "truing.dev/releasable"
MARK_ANNOTATIONS = (OWNER, TOKEN, RELEASABLE)
DEFAULT_ORGANIZATION = "organization"  # that of every stack on a self-managed backend


@attrs.frozen(cache_hash=True)
class Owner:
    """A Pulumi resource, without its type, so that an object can pass between types and fronts."""

    organization: str
    project: str
    stack: str
    name: str
    parents: tuple[str, ...] = ()  # their types, which is all that a URN tells of them

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Self:
        return cls(data["organization"], data["project"], data["stack"], data["name"], tuple(data.get("parents", ())))

    def to_json(self) -> Json:
        named = {"organization": self.organization, "project": self.project, "stack": self.stack, "name": self.name}
        return {**named, "parents": list(self.parents)} if self.parents else named

    @property
    def stack_name(self) -> str:
        return f"{self.organization}/{self.project}/{self.stack}"


@attrs.frozen
class Mark:
    owner: Owner
    token: str
    releasable: bool = False

    @classmethod
    def of(cls, live: Json) -> Self | None:
        """The object's mark. One that cannot be read counts as none, which still needs `adopt`."""
        annotations = live["metadata"].get("annotations") or {}
        try:
            owner = Owner.from_json(json.loads(annotations[OWNER]))
        except (KeyError, TypeError, ValueError, RecursionError):
            return None
        return cls(owner, annotations.get(TOKEN, ""), annotations.get(RELEASABLE) == "true")

    def annotations(self) -> dict[str, str]:
        written = {OWNER: json.dumps(self.owner.to_json(), separators=(",", ":")), TOKEN: self.token}
        return {**written, RELEASABLE: "true"} if self.releasable else written


def new_token() -> str:
    return secrets.token_hex(8)
