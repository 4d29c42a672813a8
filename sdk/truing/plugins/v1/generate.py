"""Writes plugin_pb2.py and its stub from plugin.proto: `python -m truing.plugins.v1.generate`. Needs grpcio-tools."""

import subprocess
import sys
import tempfile
from pathlib import Path

FOLDER = Path(__file__).parent
_HEADER = """\
# Generated from plugin.proto by `python -m truing.plugins.v1.generate`. Do not edit.
# ruff: noqa
# fmt: off
"""
# protoc's own module refuses any protobuf older than protoc. This one loads on all that Pulumi allows, from 3.20.
_MODULE = """\
from google.protobuf import descriptor_pool as _descriptor_pool
from google.protobuf.internal import builder as _builder

{descriptor}
_builder.BuildMessageAndEnumDescriptors(DESCRIPTOR, globals())
_builder.BuildTopDescriptorsAndMessages(DESCRIPTOR, __name__, globals())
"""


def generated() -> dict[Path, str]:
    with tempfile.TemporaryDirectory() as temporary:
        protoc = [sys.executable, "-m", "grpc_tools.protoc", f"--python_out={temporary}", f"--pyi_out={temporary}"]
        subprocess.run([*protoc, "-I.", "truing/plugins/v1/plugin.proto"], cwd=FOLDER.parents[2], check=True)
        module, stub = (next(Path(temporary).rglob(name)).read_text() for name in ("*.py", "*.pyi"))
    descriptor = next(line for line in module.splitlines() if line.startswith("DESCRIPTOR = "))
    return {
        FOLDER / "plugin_pb2.py": _HEADER + _MODULE.format(descriptor=descriptor),
        FOLDER / "plugin_pb2.pyi": _HEADER + '# mypy: disable-error-code="type-arg"\n' + stub,
    }


if __name__ == "__main__":
    for path, text in generated().items():
        path.write_text(text)
