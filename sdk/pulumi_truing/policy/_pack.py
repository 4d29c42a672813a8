"""Rules, their settings, and what they make of a resource."""

import fnmatch
import inspect
import typing
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, ClassVar, Literal, NamedTuple, Self, TypeVar, Unpack

import msgspec

from pulumi_truing.policy._subjects import NotKnown, Resource
from truing.errors import TruingError
from truing.kube import Json

S = TypeVar("S", bound=Resource)
Level = Literal["mandatory", "advisory", "disabled"]
Problems = str | Iterable[str] | None

OF_THE_PACKS_FILE: list[str] = []  # the rules that are defined there, and so are meant to run


class Rule(msgspec.Struct, frozen=True, kw_only=True, rename="camel", forbid_unknown_fields=True):
    """`stacks` has patterns of `project/stack`, and `exempt` of names; in both, `*` stands for any text."""

    level: Level = "mandatory"
    stacks: typing.Sequence[str] = ("*",)
    exempt: typing.Sequence[str] = ()

    name: ClassVar[str]
    subjects: ClassVar[tuple[type[Resource], ...]]

    @property
    def description(self) -> str:
        return inspect.cleandoc(type(self).__doc__ or self.name).partition("\n")[0]

    def check(self, subject: Any) -> Problems:
        raise NotImplementedError

    def problems(self, subject: Resource) -> list[str]:
        """What is wrong with it, if the rule is about it. A test of a rule calls this."""
        return self.configured({})._problems(subject)

    def _problems(self, subject: Resource) -> list[str]:
        if not isinstance(subject, self.subjects) or not matches(f"{subject.project}/{subject.stack}", self.stacks):
            return []
        found = None if self.exempt and matches(subject.name, self.exempt) else self.check(subject)
        problems = [] if found is None else [found] if isinstance(found, str | bool) else [*found]
        # A rule that returns False must not pass for one that has found nothing.
        if not all(isinstance(each, str) for each in problems):
            raise TypeError(f"a rule returns or yields text for what is wrong, and otherwise None, not {found!r}")
        return list(map(str, problems))

    def configured(self, settings: Json) -> Self:
        try:
            changed = msgspec.convert(msgspec.to_builtins(self) | settings, type(self))
            check_stack_patterns(changed.stacks)
            changed.check_settings()
        except (msgspec.ValidationError, TypeError, ValueError) as error:
            raise TruingError(f"the settings of the policy {self.name} are not valid: {error}") from None
        return changed

    def check_settings(self) -> None:
        """Raises `ValueError` for what their types allow, and is wrong all the same."""


class CustomRule(Rule, frozen=True, kw_only=True):
    """What `rule` makes of a function."""


class _Scope(typing.TypedDict, total=False):
    level: Level
    stacks: typing.Sequence[str]
    exempt: typing.Sequence[str]


def rule(**scope: Unpack[_Scope]) -> Callable[[Callable[[S], Problems]], CustomRule]:
    """Makes a rule of a function, whose parameter's annotation says what it is about: `Topic`, `User` or `Resource`.

    It returns or yields a sentence for each thing that is wrong. A rule that raises counts as broken.
    """

    def decorate(function: Callable[[S], Problems]) -> CustomRule:
        parameters = list(inspect.signature(function).parameters)
        hint = typing.get_type_hints(function).get(parameters[0]) if len(parameters) == 1 else None
        subjects = typing.get_args(hint) or (hint,)
        if not all(isinstance(each, type) and issubclass(each, Resource) for each in subjects):
            raise TruingError(
                f"the rule {function.__name__} must take one parameter, annotated as policy.Topic, User or Resource"
            )
        body = {
            "__doc__": function.__doc__,
            "name": function.__name__.replace("_", "-"),
            "subjects": subjects,
            "check": staticmethod(function),
        }
        made: CustomRule = type(function.__name__, (CustomRule,), body)(**scope)
        if function.__module__ == "__main__":
            OF_THE_PACKS_FILE.append(made.name)
        return made

    return decorate


def check_stack_patterns(patterns: Iterable[str]) -> None:
    for each in patterns:
        if each.count("/") > 1 or not ("/" in each or "*" in each):
            raise ValueError(f"{each!r} matches no stack: write project/stack, such as */{each.rpartition('/')[2]}")


def matches(text: str, patterns: Iterable[str]) -> bool:
    return any(fnmatch.fnmatchcase(text, each) for each in patterns)


class Violation(NamedTuple):
    rule: Rule
    level: Level
    message: str


class Pack:
    def __init__(self, rules: Iterable[Rule], standard: Iterable[Rule]) -> None:
        given: dict[str, Rule] = {}
        for each in rules:
            if not isinstance(each, Rule):
                raise TruingError(f"{each!r} is not a rule: call its class, or put @policy.rule() above the function")
            if each.name in given:
                raise TruingError(f"the pack has the rule {each.name} twice; put one of them into another pack")
            given[each.name] = each.configured({})
        if forgotten := [name for name in OF_THE_PACKS_FILE if name not in given]:
            raise TruingError(f'the rule {forgotten[0]} would never run: list it, if need be with level="disabled"')
        self.rules = {each.name: each for each in standard} | given

    def configure(self, settings: Mapping[str, Json]) -> None:
        """Pulumi checks no name, and one that is misspelt would leave its rule without its bound."""
        if unknown := sorted(settings.keys() - {*self.rules, "all"}):
            raise TruingError(f"the pack has no policy {unknown[0]}; it has {', '.join(self.rules)}")
        self.rules = {name: each.configured(settings.get(name, {})) for name, each in self.rules.items()}

    def violations(self, subject: Resource) -> Iterator[Violation]:
        put_off = []
        for each in (each for each in self.rules.values() if each.level != "disabled"):
            try:
                yield from (Violation(each, each.level, text) for text in each._problems(subject))
            except NotKnown:
                put_off.append(each)
            except Exception as error:
                yield Violation(each, each.level, f"the rule itself failed: {type(error).__name__}: {error}")
        if put_off:
            names = ", ".join(each.name for each in put_off)
            yield Violation(put_off[0], "advisory", f"a value is not known yet, so `up` checks {names} once it is")
