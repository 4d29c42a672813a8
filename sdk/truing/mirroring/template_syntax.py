"""Parses the part of Go's text/template that commit messages need."""

import json
import re

import attrs

from truing.mirroring.errors import InvalidConfig

MAX_LENGTH = 16 * 1024
MAX_DEPTH = 20

_STRING = r'"(?:[^"\\\n]|\\.)*+"|`[^`]*+`'
_ACTION = re.compile(rf"\{{\{{(-\s)?(/\*.*?\*/|(?:{_STRING}|[^\"`])*?)(\s-)?\}}\}}", re.DOTALL)
_TOKEN = re.compile(rf"{_STRING}|:=|-?\d+|\$\w*(?:\.\w+)*|(?:\.\w+)+|\)(?:\.\w+)*|\w+|\S", re.ASCII)
_CONSTANTS = {"true": True, "false": False}


@attrs.frozen
class Constant:
    value: object


@attrs.frozen
class Function:
    name: str


@attrs.frozen
class Chain:
    """Fields that are read, one after the other, from `.`, a variable or a pipeline in brackets."""

    start: "str | Pipeline"
    fields: tuple[str, ...]


Operand = Constant | Function | Chain


@attrs.frozen
class Pipeline:
    commands: tuple[tuple[Operand, ...], ...]
    variables: tuple[str, ...] = ()
    declares: bool = True


@attrs.frozen
class Block:
    """An `if`, a `with` or a `range`."""

    keyword: str
    pipeline: Pipeline
    body: "tuple[Node, ...]"
    otherwise: "tuple[Node, ...]"


Node = str | Pipeline | Block
_Piece = str | list[str]


def parse(text: str) -> tuple[Node, ...]:
    if len(text) > MAX_LENGTH:
        raise InvalidConfig(f"it is longer than {MAX_LENGTH} characters")
    nodes, closer = _nodes(_pieces(text)[::-1], 0)
    if closer:
        raise InvalidConfig(f"{{{{{closer[0]}}}}} belongs to no if, with or range")
    return nodes


def _pieces(text: str) -> list[_Piece]:
    """Text, and the tokens of each action."""
    pieces: list[_Piece] = []
    position, trim = 0, False
    while (start := text.find("{{", position)) >= 0:
        if not (action := _ACTION.match(text, start)):
            raise InvalidConfig(f"the {{{{ at character {start + 1} is not closed")
        before = text[position:start].lstrip() if trim else text[position:start]
        pieces.append(before.rstrip() if action[1] else before)
        if not action[2].startswith("/*"):
            pieces.append(_TOKEN.findall(action[2]))
        position, trim = action.end(), bool(action[3])
    return [*pieces, text[position:].lstrip() if trim else text[position:]]


def _nodes(pieces: list[_Piece], depth: int) -> tuple[tuple[Node, ...], list[str] | None]:
    """Takes from the end of `pieces` up to an `end` or an `else`, which it returns too."""
    nodes: list[Node] = []
    while pieces:
        match piece := pieces.pop():
            case str():
                nodes.append(piece)
            case ["end"] | ["else", *_]:
                return tuple(nodes), piece
            case ["if" | "with" | "range", *_]:
                nodes.append(_block(piece, pieces, _deeper(depth)))
            case _:
                nodes.append(_statement(piece, depth))
    return tuple(nodes), None


def _block(tokens: list[str], pieces: list[_Piece], depth: int) -> Block:
    body, closer = _nodes(pieces, depth)
    otherwise: tuple[Node, ...] = ()
    if closer == ["else"]:
        otherwise, closer = _nodes(pieces, depth)
    elif closer and closer[:2] in (["else", "if"], ["else", "with"]):
        otherwise, closer = (_block(closer[1:], pieces, _deeper(depth)),), ["end"]
    if closer != ["end"]:
        raise InvalidConfig(f"{{{{{tokens[0]}}}}} has no {{{{end}}}}")
    return Block(tokens[0], _statement(tokens[1:], depth), body, otherwise)


def _statement(tokens: list[str], depth: int) -> Pipeline:
    variables: tuple[str, ...] = ()
    sign = ":="
    match tokens:
        case [name, ":=" | "=" as sign, *tokens] if name.startswith("$"):
            variables = (name,)
        case [key, ",", name, ":=", *tokens] if key.startswith("$") and name.startswith("$"):
            variables = (key, name)
    rest = tokens[::-1]
    pipeline = _pipeline(rest, depth)
    if rest:
        raise InvalidConfig("a ) has no (")
    return Pipeline(pipeline.commands, variables, sign == ":=")


def _pipeline(tokens: list[str], depth: int) -> Pipeline:
    commands: list[list[Operand]] = [[]]
    while tokens and not tokens[-1].startswith(")"):
        if (token := tokens.pop()) == "|":
            commands.append([])
        elif token == "(":
            inner = _pipeline(tokens, _deeper(depth))
            if not tokens:
                raise InvalidConfig("a ( has no )")
            commands[-1].append(Chain(inner, tuple(tokens.pop().split(".")[1:])))
        else:
            commands[-1].append(_operand(token))
    if not all(commands):
        raise InvalidConfig("an action or a part of a pipeline is empty")
    return Pipeline(tuple(map(tuple, commands)))


def _operand(token: str) -> Operand:
    if token[0] in ".$":
        start, *fields = token.split(".")
        return Chain(start or ".", tuple(filter(None, fields)))
    if token[0] == "`":
        return Constant(token[1:-1])
    if token.isidentifier():
        return Constant(_CONSTANTS[token]) if token in _CONSTANTS else Function(token)
    try:
        return Constant(json.loads(token, strict=False))
    except ValueError:
        raise InvalidConfig(f"cannot read {token[:40]!r}") from None


def _deeper(depth: int) -> int:
    if depth >= MAX_DEPTH:
        raise InvalidConfig(f"it nests deeper than {MAX_DEPTH}")
    return depth + 1
