"""Reads a YAML or JSON file into a model, strictly."""

import re
from collections.abc import Hashable
from pathlib import Path
from typing import Any, TypeVar

import yaml

from truing.kinds import from_json
from truing.kinds.validation import MAX_DEPTH, validate
from truing.plugins.errors import InvalidConfig

T = TypeVar("T")
MAX_FILE = 2**20

# An unquoted password that starts with * or ! is taken for one of these, which the parser would name.
_NAMES_A_VALUE = re.compile(r"(alias|tag|handle) ['\"]")
_NEEDS_QUOTES = "an unknown alias or tag; quote a value that starts with * or !"


class _Loader(yaml.SafeLoader):
    def fetch_flow_collection_start(self, token_class: Any) -> None:
        if self.flow_level > MAX_DEPTH:  # the scanner's time grows with the square of this
            raise yaml.MarkedYAMLError(problem="it is nested too deeply", problem_mark=self.get_mark())
        super().fetch_flow_collection_start(token_class)

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    raise yaml.MarkedYAMLError(problem=f"{key.value} is there twice", problem_mark=key.start_mark)
                seen.add(key.value)
        return super().construct_mapping(node, deep)


# JSON has no dates.
_Loader.add_constructor("tag:yaml.org,2002:timestamp", lambda _, node: node.value)


def read_document(path: Path) -> Any:
    try:
        with path.open("rb") as file:
            text = file.read(MAX_FILE + 1)
        if len(text) > MAX_FILE:
            raise InvalidConfig(f"{path} is larger than {MAX_FILE // 2**20} MiB")
        return yaml.load(text, _Loader)
    except OSError as error:
        raise InvalidConfig(f"cannot read {path}: {error.strerror}") from None
    except yaml.MarkedYAMLError as error:  # its own text quotes the line, which could hold a secret
        line = f" on line {error.problem_mark.line + 1}" if error.problem_mark else ""
        problem = _NEEDS_QUOTES if _NAMES_A_VALUE.search(str(error.problem)) else error.problem
        raise InvalidConfig(f"{path} is not valid YAML{line}: {problem}") from None
    except (yaml.YAMLError, RecursionError, ValueError, LookupError):  # the last two for a value that misfits its tag
        raise InvalidConfig(f"{path} is not valid YAML, or is nested too deeply") from None


def checked(model: type[T], data: Any, source: str) -> T:
    if problems := validate(model, data):
        described = (each.describe(python_names=False, hide_value=True) for each in problems[:5])
        raise InvalidConfig(f"{source}: {'; '.join(described)}")
    return from_json(model, data)
