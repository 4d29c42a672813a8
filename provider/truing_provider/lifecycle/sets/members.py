"""A set's inputs as the declarations of its topics."""

from collections.abc import Iterator
from typing import Any

import attrs

from truing.kinds.paths import Path, Verbatim
from truing.kinds.shape import shape_of
from truing.kinds.unknown import UNKNOWN
from truing.kinds.validation import Problem, unknown_key, validate
from truing.kube import Json
from truing_provider.catalog import RESOURCE_TYPES
from truing_provider.catalog.broker_topic import ACCESS_KEYS
from truing_provider.catalog.topic_set import MAX_TOPICS_IN_A_SET, TopicSetEntry
from truing_provider.lifecycle.declaration import Declaration
from truing_provider.lifecycle.property_paths import value_at, written

ENTRY_KEYS = tuple(shape_of(TopicSetEntry).by_json_name)
_PLACE_KEYS = ("clusterRef", "namespace", *ACCESS_KEYS)


class Members:
    """A topic's inputs are its entry, over the set's `defaults`, over the set's own settings."""

    def __init__(self, declared: Declaration) -> None:
        inputs = declared.inputs
        self.set = declared
        self.type = RESOURCE_TYPES["BrokerTopic" if "brokers" in inputs else "Topic"]
        self.known = isinstance(inputs.get("topics"), dict)
        self.entries: Json = inputs["topics"] if self.known else {}
        self._keys = [field.json_name for field in self.type.input_fields if field.json_name in ENTRY_KEYS]
        self._defaults = self._spelled_out(inputs.get("defaults"))
        self._base: Json = _merged({key: inputs[key] for key in ENTRY_KEYS if key in inputs}, self._defaults)
        self._place = {key: inputs[key] for key in _PLACE_KEYS if key in inputs}
        self._secrets, self._ignored = _ByTopic(declared.options.secrets), _ByTopic(declared.ignored)

    def all(self) -> dict[str, Declaration]:
        return {name: self.member(name) for name in self.entries}

    def member(self, name: str) -> Declaration:
        entry = self._spelled_out(self.entries.get(name))
        options = self.set.options
        if options.secrets or options.ignore_changes:
            secrets = list(self._secrets.of(name, [*entry], [*self._defaults]))
            # Changes to a default are not ignored for a topic that has its own value.
            ignored = self._ignored.of(name, self._keys, self._keys, overriding=entry)
            options = attrs.evolve(
                options,
                secrets=tuple(dict.fromkeys([("name",), *secrets] if ("topics",) in options.secrets else secrets)),
                ignore_changes=tuple(map(written, ignored)),
            )
        return Declaration(
            type=self.type,
            owner=self.set.owner,
            inputs=self.inputs_for(name, entry),
            options=options,
            cluster=self.set.cluster,
            program=self.set.program,
            in_set=True,
        )

    def inputs_for(self, name: str, entry: Json) -> Json:
        inputs: Json = _merged(self._base, entry)
        return inputs | self._place | {"name": name}

    def entry_for(self, member: Declaration) -> Json | None:
        """The entry that gives a topic these inputs, if the set's other inputs allow one."""
        own = {key: value for key, value in member.inputs.items() if key != "name" and key not in _PLACE_KEYS}
        entry = _beyond(self._base, own, self.entries.get(member.name))
        return entry if self.inputs_for(member.name, entry) == member.inputs else None

    def source_of(self, name: str, path: Path) -> Path | None:
        """Where the set's inputs give a topic's field."""
        for source in (("topics", Verbatim(name), *path), ("defaults", *path), path):
            if value_at(self.set.inputs, source) is not None:
                return source
        return None

    def _spelled_out(self, entry: Any) -> Json:
        return dict.fromkeys(self._keys, UNKNOWN) if entry is UNKNOWN else entry if isinstance(entry, dict) else {}


class _ByTopic:
    """Paths into a set's inputs, as paths into each topic's."""

    def __init__(self, paths: tuple[Path, ...] | list[Path]) -> None:
        self._of_topic: dict[object, list[Path]] = {}
        self._of_defaults = [path[1:] for path in paths if path[0] == "defaults"]
        self._of_set = [path for path in paths if path[0] not in ("topics", "defaults", "name")]
        for path in paths:
            if path[0] == "topics":
                self._of_topic.setdefault(path[1] if path[1:] else "*", []).append(path[2:])

    def of(
        self, name: str, entry_keys: list[str], default_keys: list[str], overriding: Json | None = None
    ) -> Iterator[Path]:
        for path in (*self._of_topic.get(name, ()), *self._of_topic.get("*", ())):
            yield from [path] if path else [(key,) for key in entry_keys]
        for path in self._of_defaults:
            whole: list[Path] = [path] if path else [(key,) for key in default_keys]
            yield from (each for each in whole if value_at(overriding, each) is None)
        yield from self._of_set


def problems_of(declared: Declaration) -> list[Problem]:
    """What is wrong with the set itself. Each topic's values are judged as a Topic's or a BrokerTopic's."""
    inputs, topics = declared.inputs, declared.inputs.get("topics")
    problems = validate(declared.type.settings, declared.settings)
    problems += validate(declared.type.spec, declared.spec | ({"topics": {}} if isinstance(topics, dict) else {}))
    if ("brokers" in inputs) == ("clusterRef" in inputs):
        problems.append(Problem(("clusterRef",), None, "or `brokers` must be given, and not both"))
    else:
        needed = "clusterRef" if "brokers" in inputs else "brokers"
        misplaced = ("namespace", "labels", "annotations") if "brokers" in inputs else ("tls", "auth")
        problems += [Problem((key,), None, f"is only for a set with `{needed}`") for key in misplaced if key in inputs]
    if not isinstance(topics, dict):
        return problems
    if len(topics) > MAX_TOPICS_IN_A_SET:
        return [*problems, Problem(("topics",), None, f"must have at most {MAX_TOPICS_IN_A_SET:,}; split the set")]
    for name, entry in topics.items():
        path = ("topics", Verbatim(name))
        if isinstance(entry, dict):
            for key in sorted(entry.keys() - ENTRY_KEYS):
                problems.append(Problem((*path, Verbatim(key)), None, unknown_key(shape_of(TopicSetEntry), key)))
        elif entry is not UNKNOWN:
            problems.append(Problem(path, entry, "must be a mapping"))
        if len(problems) > 20:
            break
    return problems


def _merged(base: Any, over: Any) -> Any:
    if not isinstance(over, dict):
        return over
    if not isinstance(base, dict):
        return UNKNOWN if base is UNKNOWN else over
    return base | {key: _merged(base.get(key), value) for key, value in over.items() if value is not None}


def _beyond(base: Any, wanted: Json, written_so_far: Any) -> Json:
    """What of `wanted` is not in `base`, and what was written though it is."""
    base, kept = (each if isinstance(each, dict) else {} for each in (base, written_so_far))
    return {
        key: _beyond(base.get(key), value, kept.get(key)) if isinstance(value, dict) else value
        for key, value in wanted.items()
        if key in kept or base.get(key) != value
    }
