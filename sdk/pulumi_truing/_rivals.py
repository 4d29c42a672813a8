"""What the program's resources declare, known before any of them is sent to the engine.

The provider finds two resources that declare one object too, even by names that are outputs, but only at the second
one's check. When `up` skips its preview, the first may have taken the object by then. Likewise a set may delete a
topic before the resource that takes it over is checked.
"""

import gc
import weakref
from collections.abc import Hashable

import attrs
import pulumi

from truing.kube import Json
from truing_provider.lifecycle.program import DeclaredTopics, Program, rivalry

_MOST_PROBLEMS = 5
_LARGE_STACK = 100


@attrs.frozen
class _Deployment:
    claimants: dict[Hashable, list[str]] = attrs.field(factory=dict)
    topics: list[DeclaredTopics] = attrs.field(factory=list)


_DEPLOYMENTS: weakref.WeakKeyDictionary[pulumi.Resource, _Deployment] = weakref.WeakKeyDictionary()


class Claims:
    """Those of one resource. `inputs` has its name filled in."""

    def __init__(self, subject: str, type_name: str, provider: object, inputs: Json) -> None:
        stack = pulumi.runtime.get_root_resource()
        self._deployment = _Deployment() if stack is None else _DEPLOYMENTS.setdefault(stack, _Deployment())
        self._subject, self._is_set = subject, type_name == "TopicSet"
        if self._is_set:
            type_name = "BrokerTopic" if "brokers" in inputs else "Topic"
            names = list(inputs["topics"]) if isinstance(inputs.get("topics"), dict) else None
        else:
            names = _plain([inputs["name"]])
        given = inputs.get("brokers", [inputs["namespace"]] if "namespace" in inputs else [])
        place = _plain(given)
        self._claimants = {}
        for name in names if names is not None and place is not None else ():
            thing = type_name, provider, frozenset(place or ()), name
            self._claimants[name] = claimants = self._deployment.claimants.setdefault(thing, [])
            if subject not in claimants:
                claimants.append(subject)
        self._position = None
        if type_name in ("Topic", "BrokerTopic"):
            self._position = len(self._deployment.topics)
            self._deployment.topics.append(DeclaredTopics(self._position, subject, type_name, place or None, names))
        if self._position == _LARGE_STACK and 0 < gc.get_threshold()[0] < 50_000:
            # Pulumi keeps hundreds of objects for each resource, and scanning them takes a fifth of such a program.
            gc.set_threshold(50_000)

    async def told(self) -> str:
        """Awaited only once the program's body has run, and so has declared any rival or heir."""
        problems = [
            rivalry(f"{self._subject}, topic {name!r}," if self._is_set else self._subject, rival)
            for name, claimants in self._claimants.items()
            for rival in claimants
            if rival != self._subject
        ]
        topics = self._deployment.topics
        return Program(
            applying=not pulumi.runtime.is_dry_run(),
            problems=problems[:_MOST_PROBLEMS],
            position=self._position,
            others=[each for each in topics if each.position != self._position] if self._is_set else None,
        ).to_text()


def _plain(texts: object) -> list[str] | None:
    return texts if isinstance(texts, list) and all(isinstance(text, str) for text in texts) else None
