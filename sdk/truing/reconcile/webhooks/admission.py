"""Defaulting and validating webhooks, as typed functions."""

import base64
import contextlib
import inspect
import re
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from typing import Any, ClassVar, Generic, Literal, TypedDict, TypeVar, Unpack, overload

import attrs
import msgspec

from truing.kinds import ParseError, to_json
from truing.kinds.conversion import from_json_with_any_enum
from truing.kinds.paths import dotted
from truing.kinds.python_rules import broken_rule
from truing.kube import Client, Json, Resource
from truing.kube.selectors import Labels, selector_for
from truing.reconcile.errors import ReconcileError
from truing.reconcile.objects import CachedObject, Kind, copy_json, qualified, resource_for

T = TypeVar("T")
Operation = Literal["CREATE", "UPDATE", "DELETE"]

_BOOKKEEPING = ("finalizers", "ownerReferences", "managedFields", "resourceVersion", "generation")


class Denied(Exception):
    """Refuses the request. Give a sentence, or one for each field at fault by its JSON path.

    Whoever sent the object reads it.
    """

    def __init__(self, why: str | Mapping[str, str]) -> None:
        self.causes = {"": why} if isinstance(why, str) else dict(why)
        super().__init__("; ".join(f"{field}: {text}" if field else text for field, text in self.causes.items()))


@attrs.define(kw_only=True)
class Admission(Generic[T]):
    """The request that a webhook is asked about. `old` is None for a creation, or if it does not fit the model.

    A webhook must change nothing outside its answer: it is also asked in dry runs, and the write may yet fail.
    """

    operation: Operation = "CREATE"
    old: T | None = None
    user: str = ""
    groups: tuple[str, ...] = ()
    dry_run: bool = False
    warnings: list[str] = attrs.Factory(list)
    _client: Client | None = attrs.field(default=None, repr=False)

    @property
    def client(self) -> Client:
        """The operator's, to read with."""
        if self._client is None:
            raise ReconcileError("this Admission was made without a client")
        return self._client

    def warn(self, text: str) -> None:
        """Shown to whoever sent the object, also if it is admitted."""
        self.warnings.append(" ".join(text.split()))


class _Options(TypedDict, total=False):
    name: str
    operations: Sequence[Operation]
    labels: Labels
    timeout: int
    required: bool


Defaulter = Callable[[T, Admission[T]], T | Awaitable[T]]
Validator = Callable[[T, Admission[T]], Awaitable[None] | None]


class AdmissionWebhook:
    """An update that changes only finalizers, owners or this SDK's notes is admitted unasked, so deletions can end."""

    purpose: ClassVar[str]
    _possible: ClassVar[tuple[Operation, ...]]

    def __init__(self, kind: Kind, function: Callable[[Any, Admission[Any]], Any], options: _Options) -> None:
        if unknown := options.keys() - _Options.__annotations__.keys():
            raise ReconcileError(
                f"a webhook has no option {min(unknown)}; it has {', '.join(_Options.__annotations__)}"
            )
        self.kind, self.resource, self.function = kind, resource_for(kind), function
        words = re.findall("[a-z0-9]+", options.get("name", getattr(function, "__name__", "")).lower())
        self.name = "-".join(words)[:63].rstrip("-") or self.purpose
        self.operations = tuple(options.get("operations", ("CREATE", "UPDATE")))
        self.labels = selector_for(options.get("labels"))
        self.timeout, self.required = options.get("timeout", 10), options.get("required", True)
        if not self.operations or set(self.operations) - set(self._possible):
            raise ReconcileError(f"operations is a list of some of {', '.join(self._possible)}, not {self.operations}")
        if type(self.timeout) is not int or not 1 <= self.timeout <= 30:
            raise ReconcileError(f"a webhook's timeout is 1 to 30 whole seconds, not {self.timeout!r}")

    @property
    def path(self) -> str:
        return f"/{self.purpose}/{qualified(self.resource)}/{self.resource.version}/{self.name}"

    async def answer(self, request: Json, client: Client | None = None) -> Json:
        """The `response` to an AdmissionReview's `request`. An exception of the function's, but for Denied, passes."""
        raw, old, user = request.get("object"), request.get("oldObject"), request.get("userInfo") or {}
        response: Json = {"uid": request["uid"], "allowed": True}
        admission: Admission[Any] = Admission(
            operation=request["operation"],
            user=user.get("username", ""),
            groups=tuple(user.get("groups") or ()),
            dry_run=bool(request.get("dryRun")),
            client=client,
        )
        try:
            given = raw or old or {}
            if (given.get("apiVersion"), given.get("kind")) != (self.resource.api_version, self.resource.kind):
                raise Denied(f"this webhook is for {self.resource.kind} in {self.resource.api_version}")
            if not (raw and old and _substance(raw) == _substance(old)):
                with contextlib.suppress(ParseError):
                    admission.old = old and self._stored(old)
                response |= await self._decide(given, self._sent(raw) if raw else self._stored(given), admission)
        except (Denied, ParseError) as error:
            denial = error if isinstance(error, Denied) else Denied(str(error))
            response |= {"allowed": False, "status": self._status(denial, request.get("name", ""))}
        return response | ({"warnings": admission.warnings} if admission.warnings else {})

    async def _decide(self, raw: Json, obj: Any, admission: Admission[Any]) -> Json:
        raise NotImplementedError

    async def _call(self, obj: Any, admission: Admission[Any]) -> Any:
        result = self.function(obj, admission)
        return await result if inspect.isawaitable(result) else result

    def _sent(self, raw: Json) -> Any:
        return CachedObject(raw).read_copy(self.kind)

    def _stored(self, raw: Json) -> Any:
        with contextlib.suppress(ParseError):
            return self._sent(raw)
        assert isinstance(self.kind, type)
        return from_json_with_any_enum(self.kind, raw)

    def _status(self, denial: Denied, name: str) -> Json:
        causes = [{"field": field, "message": text} for field, text in denial.causes.items() if field]
        details = {"group": self.resource.group, "kind": self.resource.kind, "name": name, "causes": causes}
        return {"code": 422, "reason": "Invalid", "message": str(denial)} | ({"details": details} if causes else {})


class Defaulting(AdmissionWebhook):
    """Calls `function(obj, request)` before an object is validated, and stores what that returns.

    Only what the function changed is written, so fields that the model lacks stay. It may be called twice for one
    request, and must then change nothing more.

    `operations` are CREATE and UPDATE by default, and `labels` selects objects. With `required=False`, a request passes
    while the webhook is down. `timeout` is 10 s by default, and at most 30. `name` tells two webhooks of one kind
    apart.
    """

    purpose, _possible = "default", ("CREATE", "UPDATE")

    @overload
    def __init__(self, kind: type[T], function: Defaulter[T], **options: Unpack[_Options]) -> None: ...
    @overload
    def __init__(self, kind: Resource, function: Defaulter[Json], **options: Unpack[_Options]) -> None: ...
    def __init__(self, kind: Kind, function: Defaulter[Any], **options: Unpack[_Options]) -> None:
        super().__init__(kind, function, options)

    async def _decide(self, raw: Json, obj: Any, admission: Admission[Any]) -> Json:
        before = raw if isinstance(obj, dict) else copy_json(to_json(obj))
        if type(result := await self._call(obj, admission)) is not type(obj):
            raise ReconcileError(f"a defaulting function returns the object, not {type(result).__name__}")
        after = _edited(raw, before, result if isinstance(result, dict) else to_json(result))
        if not (patch := list(_json_patch(raw, after, ""))):
            return {}
        return {"patchType": "JSONPatch", "patch": base64.b64encode(msgspec.json.encode(patch)).decode()}


class Validating(AdmissionWebhook):
    """Calls `function(obj, request)` on what would be stored, or is about to be deleted. It refuses by raising Denied.

    The model's rules that have no CEL are checked first.

    It takes the options of `Defaulting`, and DELETE among its `operations`.
    """

    purpose, _possible = "validate", ("CREATE", "UPDATE", "DELETE")

    @overload
    def __init__(self, kind: type[T], function: Validator[T], **options: Unpack[_Options]) -> None: ...
    @overload
    def __init__(self, kind: Resource, function: Validator[Json], **options: Unpack[_Options]) -> None: ...
    def __init__(self, kind: Kind, function: Validator[Any], **options: Unpack[_Options]) -> None:
        super().__init__(kind, function, options)

    async def _decide(self, raw: Json, obj: Any, admission: Admission[Any]) -> Json:
        if isinstance(self.kind, type) and admission.operation != "DELETE" and (problem := broken_rule(self.kind, raw)):
            raise Denied({dotted(problem.path, False): problem.message})
        if (result := await self._call(obj, admission)) is not None:  # `return False` must not admit
            raise ReconcileError(f"a validating function returns None or raises Denied, not {type(result).__name__}")
        return {}


def _substance(raw: Json) -> Json:
    metadata = {key: value for key, value in raw["metadata"].items() if key not in _BOOKKEEPING}
    notes = (metadata.get("annotations") or {}).items()
    metadata["annotations"] = {key: value for key, value in notes if not key.partition("/")[0].endswith(".truing.dev")}
    return raw | {"metadata": metadata}


def _edited(raw: Any, before: Any, after: Any) -> Any:
    """`raw`, with the edit that made `after` of `before`, which is what the model sees of it."""
    if isinstance(before, dict) and isinstance(after, dict):
        result = dict(raw) if isinstance(raw, dict) else {}
        for key in before.keys() - after.keys():
            result.pop(key, None)
        changed = (key for key in after if after[key] != before.get(key))
        return result | {key: _edited(result.get(key), before.get(key), after[key]) for key in changed}
    if isinstance(raw, dict) and before is None and isinstance(after, dict):
        return _edited(raw, {}, after)
    if not (isinstance(raw, list) and isinstance(before, list) and isinstance(after, list) and len(raw) == len(before)):
        return after
    places = (_origin(item, index, before, after) for index, item in enumerate(after))
    return [item if at is None else _edited(raw[at], before[at], item) for at, item in zip(places, after, strict=True)]


def _origin(item: Any, index: int, before: list[Any], after: list[Any]) -> int | None:
    """Where a list's item was: by its place, its value or its name."""
    if before[index : index + 1] == [item]:
        return index
    if item in before:
        return before.index(item)
    if isinstance(item, dict) and "name" in item:
        return next(
            (at for at, each in enumerate(before) if isinstance(each, dict) and each.get("name") == item["name"]), None
        )
    return index if len(before) == len(after) else None


def _json_patch(old: Json, new: Json, pointer: str) -> Iterator[Json]:
    for key in {**old, **new}:
        path = f"{pointer}/{key.replace('~', '~0').replace('/', '~1')}"
        if key not in new:
            yield {"op": "remove", "path": path}
        elif isinstance(old.get(key), dict) and isinstance(new[key], dict):
            yield from _json_patch(old[key], new[key], path)
        elif key not in old or old[key] != new[key]:
            yield {"op": "add", "path": path, "value": new[key]}
