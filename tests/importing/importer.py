"""Runs `truing import`, and reads back what its programs declare."""

import ast
import json
from pathlib import Path

from click.testing import CliRunner

from truing_cli.main import main

SHOP = Path(__file__).with_name("shop.yaml")
RIVVEN, BUTLER = "rivven.hupe1980.github.io/v1alpha1", "configbutler.ai/v1alpha3"
_AMBIENT = ["TRUING_BROKERS", *(f"TRUING_BROKER_{each}" for each in ("USERNAME", "PASSWORD", "CA", "CERT", "KEY"))]


def run(*args, stdin=None, env=None, fails=False):
    env = dict.fromkeys(_AMBIENT) | (env or {})
    result = CliRunner().invoke(main, ["import", *map(str, args)], input=stdin, env=env, catch_exceptions=False)
    assert result.exit_code == int(fails), result.output
    assert not (fails and result.stdout)
    return result


def run_on(*objects, args=(), **options):
    return run("-", *args, stdin=json.dumps({"kind": "List", "items": objects}), **options)


def manifest(kind, name, namespace, spec, **metadata):
    metadata = {"name": name, "namespace": namespace, **metadata}
    return {"apiVersion": RIVVEN if "Rivven" in kind else BUTLER, "kind": kind, "metadata": metadata, "spec": spec}


def topic(name="orders", namespace="shop", metadata=None, **spec):
    return manifest("RivvenTopic", name, namespace, {"clusterRef": {"name": "main"}, **spec}, **metadata or {})


def declared(program):
    """Each resource's keywords by its type and Pulumi name: a literal as its value, and anything else as its code."""

    def value(node):
        try:
            return ast.literal_eval(node)
        except ValueError:
            return f"<{ast.unparse(node)}>"

    calls = [node.value for node in ast.parse(program).body if isinstance(getattr(node, "value", None), ast.Call)]
    return {
        (call.func.id, call.args[0].value): {each.arg: value(each.value) for each in call.keywords}
        for call in calls
        if call.args
    }
