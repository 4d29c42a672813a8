import re
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions

import pytest

from tests.docs_code import ROOT
from truing_cli import extras

WITHOUT_EXTRAS = """
import sys
from truing_cli import extras, main
sys.modules.update(dict.fromkeys(extras.MODULES["sandbox"]))
main.main()
"""


def truing(arguments):
    argv = [sys.executable, "-c", WITHOUT_EXTRAS, *arguments.split()]
    return subprocess.run(argv, cwd=ROOT, capture_output=True, text=True, check=False)


@pytest.mark.parametrize(
    ("arguments", "extra"),
    [("demo", "sandbox"), ("sandbox up", "sandbox"), ("sandbox run true", "sandbox"), ("operator", "operator")],
)
def test_a_command_names_the_extra_that_it_lacks_and_does_nothing_else(arguments, extra):
    result = truing(arguments)
    assert (result.returncode, result.stdout) == (1, "")
    (line,) = result.stderr.splitlines()
    assert line.endswith(f"-m pip install 'pulumi-truing[{extra}]'")


def test_an_import_of_the_reconcile_sdk_names_its_extra():
    program = "import sys; sys.modules['prometheus_client'] = None; import truing.reconcile"
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=False)
    assert result.stderr.endswith("install pulumi-truing[operator]\n")


@pytest.mark.parametrize("arguments", ["--help", "crds", "import tests/importing/shop.yaml"])
def test_the_base_commands_need_no_extra(arguments):
    result = truing(arguments)
    assert result.returncode == 0, result.stderr


def test_the_modules_that_are_looked_for_are_those_of_the_extras():
    declared = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]
    names = {re.match(r"[\w-]+", each)[0] for each in declared["kafka"] + declared["operator"] + declared["sandbox"]}
    distributions = packages_distributions()
    found = {distributions[module][0].replace("_", "-") for module in extras.MODULES["sandbox"]}
    assert found == names - {"pulumi-truing", "yarl"}  # aiohttp brings yarl
