"""Renders Go templates over plain dicts and lists, with bounded work and output."""

import contextlib
import json
import operator
import re
from collections import ChainMap
from collections.abc import Callable, Sequence
from typing import Any

import attrs

from truing.mirroring.errors import InvalidConfig
from truing.mirroring.template_syntax import Block, Chain, Constant, Function, Node, Operand, Pipeline, parse

MAX_OUTPUT = 64 * 1024
MAX_STEPS = 50_000

_Scope = ChainMap[str, Any]
_VERB = re.compile(r"%(-?0?[0-9]{0,3}(?:\.[0-9]{1,3})?)(.?)", re.DOTALL)


@attrs.frozen
class Template:
    """A field is a key of a dict, and a method is a callable there. Nothing else of Python can be reached."""

    nodes: tuple[Node, ...]

    @classmethod
    def parse(cls, text: str) -> "Template":
        return cls(parse(text))

    def render(self, data: Any) -> str:
        """Output past `MAX_OUTPUT` is cut, and the text then says so."""
        run = _Run()
        with contextlib.suppress(_Full):
            run.nodes(self.nodes, ChainMap({".": data, "$": data}))
            return "".join(run.output)
        return "".join(run.output)[:MAX_OUTPUT] + "\n[cut: the message is too long]"


class _Full(Exception):
    pass


class _Run:
    def __init__(self) -> None:
        self.output: list[str] = []
        self._length = 0
        self._steps = 0

    def nodes(self, nodes: Sequence[Node], scope: _Scope) -> None:
        self._step()
        for node in nodes:
            if isinstance(node, str):
                self._write(node)
            elif isinstance(node, Block):
                self._block(node, scope.new_child())
            elif node.variables:
                _assign(node, self._pipeline(node, scope), scope)
            else:
                self._write(_text(self._pipeline(node, scope)))

    def _step(self, cost: int = 1) -> None:
        self._steps += cost
        if self._steps > MAX_STEPS:
            raise InvalidConfig(f"it takes more than {MAX_STEPS} steps")

    def _write(self, text: str) -> None:
        self.output.append(text)
        self._length += len(text)
        if self._length > MAX_OUTPUT:
            raise _Full

    def _block(self, block: Block, scope: _Scope) -> None:
        value, variables = self._pipeline(block.pipeline, scope), block.pipeline.variables
        if block.keyword != "range":
            if variables:
                _assign(block.pipeline, value, scope)
            if value and block.keyword == "with":
                scope["."] = value
            self.nodes(block.body if value else block.otherwise, scope)
            return
        if not isinstance(value, dict | list):
            raise InvalidConfig("range takes a list or a map")
        for key, item in sorted(value.items()) if isinstance(value, dict) else enumerate(value):
            named = dict(zip(reversed(variables), (item, key), strict=False))
            self.nodes(block.body, scope.new_child({".": item, **named}))
        if not value:
            self.nodes(block.otherwise, scope)

    def _pipeline(self, pipeline: Pipeline, scope: _Scope) -> Any:
        piped: list[Any] = []
        for first, *rest in pipeline.commands:
            piped = [self._call(first, [*(self._call(operand, [], scope) for operand in rest), *piped], scope)]
        return piped[0]

    def _call(self, operand: Operand, arguments: list[Any], scope: _Scope) -> Any:
        self._step()
        value = self._value(operand, scope)
        if not callable(value):
            if arguments:
                raise InvalidConfig("only a function or a method takes arguments")
            return value
        try:
            result = value(*arguments)
        except (TypeError, ValueError, LookupError):
            name = operand.name if isinstance(operand, Function) else "a method"
            raise InvalidConfig(f"{name} cannot take the arguments that it is given") from None
        if isinstance(result, str):
            self._step(len(result) // 256)
            return result[: MAX_OUTPUT + 1]
        return result

    def _value(self, operand: Operand, scope: _Scope) -> Any:
        match operand:
            case Constant(value):
                return value
            case Function(name):
                if name not in _FUNCTIONS:
                    raise InvalidConfig(f"there is no function {name}; there are {', '.join(sorted(_FUNCTIONS))}")
                return _FUNCTIONS[name]
            case Chain(str(variable)) if variable not in scope:
                raise InvalidConfig(f"the variable {variable} is not defined")
        start = operand.start
        found: Any = scope[start] if isinstance(start, str) else self._pipeline(start, scope)
        for field in operand.fields:
            if not isinstance(found, dict) or field not in found:
                there = f"; there are {', '.join(sorted(found))}" if found and isinstance(found, dict) else ""
                raise InvalidConfig(f"there is no field .{field}{there}")
            found = found[field]
        return found


def _assign(pipeline: Pipeline, value: Any, scope: _Scope) -> None:
    name = pipeline.variables[-1]
    holder = scope if pipeline.declares else next((level for level in scope.maps if name in level), None)
    if holder is None:
        raise InvalidConfig(f"the variable {name} is not defined")
    holder[name] = value


def _text(value: Any) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, list):
        return f"[{' '.join(map(_text, value))}]"
    if not isinstance(value, dict):
        return str(value)
    if callable(describe := value.get("String")):
        return str(describe())
    return f"map[{' '.join(f'{key}:{_text(item)}' for key, item in sorted(value.items()) if not callable(item))}]"


def _print(*values: Any) -> str:
    """As in Go, a space goes between two operands of which neither is a string."""
    spaced = (n > 0 and not isinstance(v, str) and not isinstance(values[n - 1], str) for n, v in enumerate(values))
    return "".join(" " * space + _text(value) for space, value in zip(spaced, values, strict=True))


def _printf(form: str, *values: Any) -> str:
    waiting = list(reversed(values))

    def fill(verb: re.Match[str]) -> str:
        if verb[2] == "%":
            return "%"
        value = waiting.pop()
        if verb[2] == "d":
            return str(verb[0] % value)
        if verb[2] not in ("s", "v", "t", "q"):
            raise ValueError
        return f"%{verb[1]}s" % (json.dumps(value, ensure_ascii=False) if verb[2] == "q" else _text(value))

    return _VERB.sub(fill, form)


def _index(value: Any, *keys: Any) -> Any:
    for key in keys:
        value = value.get(key, "") if isinstance(value, dict) else value[key]
    if callable(value):
        raise TypeError
    return value


_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "and": lambda *values: next((value for value in values if not value), values[-1]),
    "or": lambda *values: next((value for value in values if value), values[-1]),
    "not": operator.not_,
    "eq": lambda value, first, *others: value in (first, *others),
    "ne": operator.ne,
    "lt": operator.lt,
    "le": operator.le,
    "gt": operator.gt,
    "ge": operator.ge,
    "len": len,
    "index": _index,
    "slice": lambda value, start=0, stop=None: value[start:stop],
    "print": _print,
    "println": lambda *values: " ".join(map(_text, values)) + "\n",
    "printf": _printf,
}
