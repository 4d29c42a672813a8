"""The steps file."""

import os
from pathlib import Path
from typing import Any

import attrs

from truing.kinds import Rule, field, model
from truing.kube import Json, Selector, SelectorError
from truing.plugins import wire
from truing.plugins.errors import InvalidConfig
from truing.plugins.host.documents import checked, read_document
from truing.plugins.host.globs import any_glob
from truing.plugins.templates import Template

MAX_PLUGINS = 64

_USABLE_ENVIRONMENT = Rule(
    "must have names without = and hold no NUL",
    lambda env: all(name and "=" not in name and "\0" not in name + value for name, value in env.items()),
)


@model()
class _Match:
    namespaces: tuple[str, ...] = field(default=(), max_items=100)
    names: tuple[str, ...] = field(default=(), max_items=100)
    annotations: dict[str, str] = field(factory=dict)
    labels: str = ""


@model()
class _Plugin:
    plugin: str
    tag: str = ""
    config: dict[str, Any] = field(factory=dict, secret=True)
    timeout: float | None = field(
        default=None, rules=(Rule("must be above 0 and at most 600", lambda s: 0 < s <= 600),)
    )
    env: dict[str, str] = field(factory=dict, secret=True, rules=(_USABLE_ENVIRONMENT,))
    read_secrets: bool = False


@model()
class _Step:
    plugins: tuple[_Plugin, ...] = field(min_items=1)
    tag: str = ""
    match: _Match = field(factory=_Match)


@model()
class _File:
    steps: tuple[_Step, ...]


class Matcher:
    """Everything that it was given must hold."""

    def __init__(self, match: _Match, where: str) -> None:
        self._namespaces = any_glob(match.namespaces, f"{where}.namespaces")
        self._names = any_glob(match.names, f"{where}.names")
        self._annotations = match.annotations
        try:
            self._labels = Selector.parse(match.labels)
        except SelectorError as error:
            raise InvalidConfig(f"{where}.labels: {error}") from None

    def matches(self, obj: Json) -> bool:
        metadata = obj["metadata"]
        return bool(
            self._namespaces.match(metadata.get("namespace", ""))
            and self._names.match(metadata["name"])
            and self._annotations.items() <= (metadata.get("annotations") or {}).items()
            and self._labels.matches(metadata.get("labels"))
        )


@attrs.frozen(kw_only=True, eq=False)
class Entry:
    """One plugin of one step. Each has a process of its own."""

    name: str
    step: int
    tag: str
    matcher: Matcher
    written_config: bytes = attrs.field(repr=False)
    template: Template
    timeout: float | None
    env: dict[str, str] = attrs.field(repr=False)
    read_secrets: bool

    def __str__(self) -> str:
        return f"plugin {self.name} (step {self.step}{f', tag {self.tag}' if self.tag else ''})"

    def config_for(self, obj: Json, values: Json | None = None) -> Json:
        return self.template.render({**(values or {}), "object": obj, "tag": self.tag})


def read_steps(steps: str | os.PathLike[str] | Json) -> list[Entry]:
    """The plugins of a file, or of the mapping that it would hold, in the order in which they run."""
    source = "the steps" if isinstance(steps, dict) else str(steps)
    file = checked(_File, steps if isinstance(steps, dict) else read_document(Path(steps)), source)
    if sum(len(step.plugins) for step in file.steps) > MAX_PLUGINS:
        raise InvalidConfig(f"{source}: there are more than {MAX_PLUGINS} plugins, and each would be a process")
    try:
        return [entry for index, step in enumerate(file.steps) for entry in _entries(step, index)]
    except InvalidConfig as error:
        raise InvalidConfig(f"{source}: {error}") from None


def _entries(step: _Step, index: int) -> list[Entry]:
    matcher, entries = Matcher(step.match, f"steps[{index}].match"), []
    for position, each in enumerate(step.plugins):
        try:
            template = Template(each.config)
        except InvalidConfig as error:
            raise InvalidConfig(f"steps[{index}].plugins[{position}].{error}") from None
        entries.append(
            Entry(
                name=each.plugin,
                step=index + 1,
                tag=each.tag or step.tag,
                matcher=matcher,
                written_config=wire.encode(dict(each.config)),
                template=template,
                timeout=each.timeout,
                env=each.env,
                read_secrets=each.read_secrets,
            )
        )
    return entries
