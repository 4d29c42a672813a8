"""What a front hands the core: a resource as a program declares it, and as state recorded it."""

import builtins
import functools
import json
import re
from collections.abc import Hashable, Mapping
from typing import Any, Literal, Self

import attrs

from truing.errors import TruingError
from truing.kinds.paths import Path, dotted
from truing.kinds.shape import ListOf, MapOf, Record, Shape, shape_of
from truing.kinds.unknown import UNKNOWN, holds_unknown
from truing.kinds.validation import Problem
from truing.kube import Json
from truing.kube.secret_fields import PLACEHOLDER, is_recognisable, spellings_of, without_values
from truing_provider.digests import digest, resource_key
from truing_provider.lifecycle import property_paths
from truing_provider.lifecycle.property_paths import covers
from truing_provider.resource_type import ResourceType

Operation = Literal["create", "update", "delete"]

HIDDEN = PLACEHOLDER
DEFAULT_ORGANIZATION = "organization"  # that of every stack on a self-managed backend
# In a reference to one of the program's resources. Only the provider knows the referrer's default namespace, so it
# decides whether the referent's must be written.
REFERENT_NAMESPACE = "__namespace"
_DEFAULT_TIMEOUT = 300.0
_SECONDS = {"ns": 1e-9, "us": 1e-6, "µs": 1e-6, "ms": 1e-3, "s": 1, "m": 60, "h": 3600, "d": 86400}
_SPAN = re.compile(r"(\d+(?:\.\d*)?|\.\d+)(ns|us|µs|ms|s|m|h|d)")


@attrs.frozen(cache_hash=True)
class Owner:
    """A Pulumi resource, without its type, so that a thing can pass between types and fronts. A stored format."""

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


@attrs.frozen(kw_only=True)
class Program:
    """What our own SDK knows of the running program, and the engine tells no provider. None of it reaches state.

    It lets a mistake be refused early, and is never the reason for a deletion. A generated SDK leaves the defaults.
    """

    applying: bool = False  # it is certainly not a preview
    protected: bool = False
    problems: list[str] = attrs.field(factory=list)  # what the SDK found wrong, for the provider's check to report
    others: list[str] | None = None  # for a set: the names that other resources declare, if all are known
    referents: list[str] = attrs.field(factory=list)  # the fields that refer to what the program may declare itself
    foreign: bool = True  # other providers may create what this resource needs
    config: Json = attrs.field(factory=dict)  # the stack's or the provider's values for omitted inputs
    peers: list[list[str]] = attrs.field(factory=list)  # for its driver: what others plainly declare that bears on it


@attrs.frozen(kw_only=True)
class Options:
    """The Pulumi resource options that change what a provider does."""

    timeouts: Mapping[str, str] = attrs.field(factory=dict)
    ignore_changes: tuple[str, ...] = ()
    retain_on_delete: bool = False
    secrets: tuple[Path, ...] = ()  # the inputs that are secret

    def timeout(self, operation: Operation) -> float:
        if not (text := self.timeouts.get(operation)):
            return _DEFAULT_TIMEOUT
        if text != "0" and _SPAN.sub("", text):
            raise TruingError(f"custom_timeouts.{operation} is {text!r}; write a duration such as 90s or 5m")
        return sum(float(count) * _SECONDS[unit] for count, unit in _SPAN.findall(text)) or _DEFAULT_TIMEOUT


@attrs.frozen(kw_only=True)
class ClusterChoice:
    """How the program chose its Kubernetes cluster. What is left out comes from the environment, on each run."""

    kubeconfig: Any = attrs.field(default=None, repr=False)  # each is text, None or UNKNOWN
    context: Any = None
    namespace: Any = None

    @property
    def known(self) -> bool:
        return self.kubeconfig is not UNKNOWN and self.context is not UNKNOWN


@attrs.frozen(kw_only=True, slots=False)
class Declaration:
    type: ResourceType
    owner: Owner
    inputs: Json = attrs.field(repr=False)  # flat: the spec's fields beside the settings', as they were written
    options: Options = Options()
    cluster: ClusterChoice = ClusterChoice()
    program: Program = attrs.field(default=Program(), eq=False, repr=False)
    in_set: ResourceType | None = None  # it is one member of the set that `owner` names
    from_state: bool = attrs.field(default=False, eq=False)  # so the environment may override its credentials
    inherited: Json = attrs.field(factory=dict, eq=False, repr=False)  # what the place gives omitted fields, if read
    earlier: "Declaration | None" = attrs.field(default=None, eq=False, repr=False)  # its secrets stay hidden too

    def __str__(self) -> str:
        if self.in_set:
            name = HIDDEN if self.is_secret(("name",)) else self.name
            return f"{self.in_set.name} {self.owner.name!r}, {self.in_set.member} '{name}'"
        return f"{self.type.name} {self.owner.name!r}"

    @property
    def name(self) -> Any:
        return self.inputs.get("name")

    @property
    def address(self) -> list[Any]:
        return [self.inputs[key] for key in self.type.address if self.inputs.get(key)]

    @functools.cached_property
    def key(self) -> str:
        """Which resource, or which member of a set, this is in every process of a run. It holds no secret."""
        member = [digest(self.name) if self.is_secret(("name",)) else str(self.name)] if self.in_set else []
        return resource_key(self.type.key, [*self.owner.parents, *member], self.owner.name)

    @property
    def adopts(self) -> Any:
        return self.inputs.get("adopt", False)

    @property
    def waits(self) -> bool:
        return self.inputs.get("wait") is not False

    @property
    def allows_data_loss(self) -> bool:
        return self.inputs.get("allowDataLoss") is True

    @functools.cached_property
    def settings(self) -> Json:
        names = shape_of(self.type.settings).by_json_name
        return {key: value for key, value in self.inputs.items() if key in names}

    @functools.cached_property
    def spec(self) -> Json:
        names = shape_of(self.type.settings).by_json_name
        return {key: value for key, value in self.inputs.items() if key not in names}

    @functools.cached_property
    def likeness(self) -> Hashable:
        """Its type, which inputs are secret, and all of them but the name. As text, since `True` equals `1`."""
        return self.type, self._secret_paths, repr(self.inputs | {"name": None})

    @functools.cached_property
    def ignored(self) -> list[Path]:
        return [property_paths.parse(text, self._records) for text in self.options.ignore_changes]

    def ignored_in_vain(self) -> list[str]:
        """A message for each path of `ignore_changes` that can match nothing."""
        return [
            f"ignore_changes has {text!r}, which ignores nothing: {reason}"
            for text in self.options.ignore_changes
            if (reason := self.misspelling(text))
        ]

    def misspelling(self, text: str) -> str | None:
        return property_paths.misspelling(property_paths.parse(text, self._records), self._records)

    def with_inputs(self, inputs: Json) -> "Declaration":
        return self if inputs is self.inputs else attrs.evolve(self, inputs=inputs)

    def ignoring_changes_from(self, present: Json) -> "Declaration":
        """This declaration, with the values of `present` wherever `ignore_changes` says to leave things."""
        if not self.ignored:
            return self
        identity: Json = {
            key: self.inputs[key] for key in (*self.type.address, *self.type.access) if key in self.inputs
        }
        return self.with_inputs({**identity, **property_paths.taking_all(self.inputs, present, self.ignored)})

    def keeping_secrets(self, old_inputs: Json, old_secrets: tuple[Path, ...]) -> "Declaration":
        """A value that `ignore_changes` keeps stays secret, though the program no longer says that it is."""
        kept = [
            secret
            for secret in old_secrets
            if any(covers(path[: len(secret)], secret) for path in self.ignored)
            if property_paths.value_at(old_inputs, secret) is not None and not self.is_wholly_secret(secret)
        ]
        options = attrs.evolve(self.options, secrets=(*self.options.secrets, *kept))
        return attrs.evolve(self, options=options) if kept else self

    def following(self, old: "Declaration") -> "Declaration":
        return attrs.evolve(self, earlier=old) if old.options.secrets else self

    def is_secret(self, path: Path) -> bool:
        """Whether any part of what is at `path` is secret."""
        return any(covers(secret, path) or covers(path, secret) for secret in self._secret_paths)

    def is_wholly_secret(self, path: Path) -> bool:
        return any(covers(secret, path) for secret in self._secret_paths)

    def show(self, path: Path, value: object) -> str:
        """A value of the field at `path`, as a message may print it."""
        if self.is_secret(path):
            return HIDDEN
        if holds_unknown(value):
            return "(not known yet)"
        return "(not set)" if value is None else json.dumps(value, ensure_ascii=False)

    def field(self, path: Path) -> str:
        """A field's name as the program spells it, up to any secret key."""
        shown = path[: min(self._secret_keys_in(path), default=None)]
        return dotted(shown, python_names=True, cls=self._model_for(path))

    def tell(self, problem: Problem) -> str:
        secret = self._secret_keys_in(problem.path)
        path = tuple(HIDDEN if index in secret else step for index, step in enumerate(problem.path))
        return attrs.evolve(problem, path=path).describe(python_names=True, hide_value=self.is_secret(problem.path))

    def scrub(self, data: Any) -> Any:
        """Text or JSON from a server, without the secret inputs that it may repeat."""
        if not self._secret_paths:
            return data
        if isinstance(data, dict):
            return {key: self.scrub(value) for key, value in data.items()}
        if isinstance(data, list):
            return [self.scrub(item) for item in data]
        if isinstance(data, str):
            for secret in self._secret_texts:
                data = data.replace(secret, HIDDEN)
        return data

    def quote(self, words: str) -> str:
        """A server's words, also without the secrets that `scrub` cannot tell from our own text."""
        return without_values(words, self._secret_values)

    @property
    def can_scrub_all(self) -> bool:
        return all(map(is_recognisable, self._secret_values))

    @property
    def _records(self) -> list[Record]:
        return [shape_of(self.type.spec), shape_of(self.type.settings)]

    def _model_for(self, path: Path) -> builtins.type:
        in_settings = bool(path) and path[0] in shape_of(self.type.settings).by_json_name
        return self.type.settings if in_settings else self.type.spec

    def _secret_keys_in(self, path: Path) -> list[int]:
        """Which steps are keys of a secret map, and so a part of the secret."""
        found = []
        shape: Shape | None = shape_of(self._model_for(path))
        for index, step in enumerate(path):
            if isinstance(shape, MapOf):
                found += [index] if self.is_wholly_secret(path[:index]) else []
                shape = shape.value
            elif isinstance(shape, Record) and step in shape.by_json_name:
                shape = shape.by_json_name[str(step)].shape
            else:
                shape = shape.item if isinstance(shape, ListOf) else None
        return found

    @property
    def _secret_paths(self) -> tuple[Path, ...]:
        return self.options.secrets + (self.earlier.options.secrets if self.earlier else ())

    @functools.cached_property
    def _secret_values(self) -> list[Any]:
        sides = (self, self.earlier) if self.earlier else (self,)
        values = [property_paths.value_at(side.inputs, path) for side in sides for path in side.options.secrets]
        return [leaf for _, leaf in property_paths.leaves(values) if leaf not in (None, "")]

    @functools.cached_property
    def _secret_texts(self) -> list[str]:
        return spellings_of(self._secret_values)


@attrs.frozen(kw_only=True)
class Recorded:
    """A resource in state. Its inputs are the declared ones, corrected by what was last seen live."""

    declared: Declaration
    uid: str | None = None
    token: str | None = None
    cluster: Json | None = None  # its place's identity
    status: Json | None = None
    failure: str | None = None  # why it is not as declared; while set, the next `up` applies it again
    adopted: bool = False  # it was there before its resource
    intended: Json | None = attrs.field(default=None, repr=False)  # while it has drifted: the inputs as declared
    imported: bool = False  # it has not been written since, so `token` is whatever its mark had then
    defaulted: tuple[tuple[Path, str], ...] = ()  # as its last write found them
    members: Json | None = attrs.field(default=None, repr=False)  # of a set: what its inputs cannot say

    @property
    def id(self) -> str:
        return str(self.declared.scrub("/".join(self.declared.address)))

    @property
    def as_intended(self) -> Declaration:
        return self.declared if self.intended is None else self.declared.with_inputs(self.intended)
