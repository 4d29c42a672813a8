"""Label selectors, parsed and matched as the API server does."""

import re
from collections.abc import Iterable, Mapping
from typing import Any, Literal

import attrs

from truing.kube.errors import KubeError

__all__ = ["Labels", "Requirement", "Selector", "SelectorError", "is_label_key", "is_label_value", "selector_for"]

Operator = Literal["In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"]

_NAME = re.compile(r"[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?")
_PREFIX = re.compile(r"[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*")
_INTEGER = re.compile(r"[0-9]{1,19}")
_TERM = re.compile(
    r"""\s*+(?: !\s*+(?P<absent>[^\s!=<>(),]++)
              | (?P<key>[^\s!=<>(),]++)
                (?: \s*+(?P<sign>==|=|!=|<|>)\s*+(?P<value>[^\s!=<>(),]*+)
                  | \s++(?P<word>in|notin)\s*+\((?P<values>[^()]*+)\) )? )
        \s*+(?P<more>,|\Z)""",
    re.VERBOSE | re.ASCII,
)
_OPERATORS: dict[str, Operator] = {
    "=": "In",
    "==": "In",
    "in": "In",
    "!=": "NotIn",
    "notin": "NotIn",
    ">": "Gt",
    "<": "Lt",
}


class SelectorError(KubeError):
    """A selector that the API server would refuse."""


@attrs.frozen(order=True)
class Requirement:
    """One term of a selector, with its values sorted."""

    key: str
    operator: Operator
    values: tuple[str, ...] = ()

    def matches(self, labels: Mapping[str, str]) -> bool:
        value = labels.get(self.key)
        match self.operator:
            case "In":
                return value in self.values
            case "NotIn":
                return value not in self.values
            case "Exists":
                return value is not None
            case "DoesNotExist":
                return value is None
        if value is None or not _is_integer(value):
            return False
        return int(value) > int(self.values[0]) if self.operator == "Gt" else int(value) < int(self.values[0])

    def __str__(self) -> str:
        if not self.values:
            return self.key if self.operator == "Exists" else f"!{self.key}"
        if len(self.values) == 1:
            sign = {"In": "=", "NotIn": "!=", "Gt": ">", "Lt": "<"}[self.operator]
            return f"{self.key}{sign}{self.values[0]}"
        return f"{self.key} {self.operator.lower()} ({','.join(self.values)})"


@attrs.frozen(cache_hash=True)
class Selector:
    """Requirements that must all hold; `Selector()` matches everything. Order and spelling do not affect equality."""

    requirements: tuple[Requirement, ...] = ()

    @classmethod
    def parse(cls, text: str) -> "Selector":
        """From the query form, such as `app=shop,tier in (web,db),!canary`."""
        found: set[Requirement] = set()
        position, more = 0, bool(text.strip())
        while more:
            term = _TERM.match(text, position)
            if term is None:
                raise SelectorError(
                    f"cannot read the label selector {_shown(text)} from character {position + 1}: "
                    "expected key, !key, key=value, key!=value, key in (a,b) or key notin (a,b)"
                )
            if term["absent"]:
                found.add(_requirement(term["absent"], "DoesNotExist"))
            elif term["sign"]:
                found.add(_requirement(term["key"], _OPERATORS[term["sign"]], [term["value"]]))
            elif term["word"]:
                values = [value.strip() for value in term["values"].split(",")]
                found.add(_requirement(term["key"], _OPERATORS[term["word"]], values))
            else:
                found.add(_requirement(term["key"], "Exists"))
            position, more = term.end(), bool(term["more"])
        return cls(tuple(sorted(found)))

    @classmethod
    def of(cls, selector: Mapping[str, Any]) -> "Selector":
        """From a LabelSelector's JSON. What an absent selector means differs by API, so None is refused."""
        if not isinstance(selector, Mapping) or selector.keys() - {"matchLabels", "matchExpressions"}:
            raise SelectorError("a label selector is an object with only matchLabels and matchExpressions")
        labels, expressions = selector.get("matchLabels") or {}, selector.get("matchExpressions") or []
        if not isinstance(labels, Mapping) or not isinstance(expressions, list | tuple):
            raise SelectorError("matchLabels must be an object, and matchExpressions a list")
        found = {_requirement(key, "In", [value]) for key, value in labels.items()}
        found.update(map(_expression, expressions))
        return cls(tuple(sorted(found)))

    def matches(self, labels: Mapping[str, str] | None) -> bool:
        return all(requirement.matches(labels or {}) for requirement in self.requirements)

    def __str__(self) -> str:
        return ",".join(map(str, self.requirements))


Labels = Selector | str | Mapping[str, str] | None


def selector_for(labels: Labels) -> Selector:
    """From the query form, or from labels that must all be there. None matches everything."""
    if isinstance(labels, Selector):
        return labels
    return Selector.parse(labels) if isinstance(labels, str) else Selector.of({"matchLabels": labels})


def _expression(expression: Any) -> Requirement:
    if not isinstance(expression, Mapping) or not isinstance(values := expression.get("values") or [], list | tuple):
        raise SelectorError("each of matchExpressions is an object with a key, an operator and a list of values")
    key, operator = expression.get("key"), expression.get("operator")
    if operator not in ("In", "NotIn", "Exists", "DoesNotExist"):
        raise SelectorError(f"{_shown(operator)} is not a selector operator: use In, NotIn, Exists or DoesNotExist")
    if bool(values) != (operator in ("In", "NotIn")):
        raise SelectorError(f"{operator} on {_shown(key)} {'takes no' if values else 'needs'} values")
    return _requirement(key, operator, values)


def _requirement(key: Any, operator: Operator, values: Iterable[Any] = ()) -> Requirement:
    if not isinstance(key, str) or not is_label_key(key):
        raise SelectorError(f"{_shown(key)} is not a label key, such as tier or example.com/tier")
    for value in values:
        if not isinstance(value, str) or not is_label_value(value):
            raise SelectorError(
                f"{_shown(value)} is not a label value: text of at most 63 letters, digits, '-', '_' and '.', "
                "with a letter or digit at each end"
            )
        if operator in ("Gt", "Lt") and not _is_integer(value):
            raise SelectorError(f"{key} can be compared only with an integer, not {value!r}")
    return Requirement(key, operator, tuple(sorted(set(values))))


def is_label_value(value: str) -> bool:
    return not value or bool(_NAME.fullmatch(value))


def is_label_key(key: str) -> bool:
    prefix, slash, name = key.rpartition("/")
    return bool(_NAME.fullmatch(name) and (not slash or (len(prefix) <= 253 and _PREFIX.fullmatch(prefix))))


def _is_integer(value: str) -> bool:
    return bool(_INTEGER.fullmatch(value)) and int(value) < 2**63


def _shown(value: object) -> str:
    text = repr(value)
    return text if len(text) <= 100 else f"{text[:100]}..."
