"""Kubernetes' label selector."""

from truing.kinds.declaration import field, model
from truing.kube.resource import Json


@model()
class LabelRequirement:
    """A test of one label."""

    key: str = field(doc="The label's key.")
    operator: str = field(doc="In, NotIn, Exists or DoesNotExist.")
    values: tuple[str, ...] = field(default=(), doc="What In and NotIn compare with; the others take none.")


@model(atomic=True)
class LabelSelector:
    """Picks the objects whose labels pass every test. An empty selector picks all."""

    match_labels: dict[str, str] = field(factory=dict, doc="Labels that must have exactly these values.")
    match_expressions: tuple[LabelRequirement, ...] = field(default=(), doc="Further tests.")


def selects_all_of(wide: Json | None, narrow: Json | None) -> bool:
    """True when each test of `wide` follows from one of `narrow`. False may also mean that it is not plain."""
    held = _tests(narrow or {})
    return all(any(_implies(test, wanted) for test in held) for wanted in _tests(wide or {}))


_Test = tuple[str, str, set[str]]


def _tests(selector: Json) -> list[_Test]:
    tests: list[_Test] = [(key, "In", {value}) for key, value in selector.get("matchLabels", {}).items()]
    return tests + [(e["key"], e["operator"], set(e.get("values", ()))) for e in selector.get("matchExpressions", ())]


def _implies(test: _Test, wanted: _Test) -> bool:
    if test[0] != wanted[0]:
        return False
    match test[1], wanted[1]:
        case "In", "In":
            return test[2] <= wanted[2]
        case "NotIn", "NotIn":
            return test[2] >= wanted[2]
        case "In", "NotIn":
            return not test[2] & wanted[2]
        case ("In", "Exists") | ("DoesNotExist", "NotIn"):
            return True
    return test == wanted
