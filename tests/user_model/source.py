"""Writes a program as the Python that a user would."""

import inspect

import attrs

import pulumi_truing
from tests.user_model.program import NATIVE, OBJECT, PARTITIONS, RETENTION

PROJECT, STACK = "shop", "dev"
MISTAKES = ("raise", "misspelt keyword", "raise in apply", "raise at up only")

_PARENT = "shop:index:Team"
# The model also runs against release 0.1.0, to show that it finds that release's faults.
_HAS_ACCEPT_LOSS = "accept_loss" in inspect.signature(pulumi_truing.BrokerTopic.__init__).parameters
_PRELUDE = f"""\
import pulumi
from pulumi import ResourceOptions

QUICK = pulumi.CustomTimeouts(create="90s", update="90s", delete="90s")


def adding(**options):
    def transform(args):
        if args.type_ != {_PARENT!r}:
            opts = ResourceOptions.merge(args.opts, ResourceOptions(**options))
            return pulumi.ResourceTransformationResult(args.props, opts)

    return transform


def team(name, **options):
    return pulumi.ComponentResource({_PARENT!r}, name, None, ResourceOptions(**options))


def unknown_at_preview(value):
    return pulumi.Output.from_input(pulumi.UNKNOWN if pulumi.runtime.is_dry_run() else value)


def fail(*_):
    raise RuntimeError("the program's own mistake")

"""
_FAILURES = {
    "raise": "fail()",
    "misspelt keyword": "{front}.BrokerTopic('misspelt', brokers=[], partitons=3)",
    "raise in apply": "pulumi.export('broken', pulumi.Output.from_input(1).apply(fail))",
    "raise at up only": "pulumi.runtime.is_dry_run() or fail()",
}


@attrs.frozen
class Site:
    """Where a sequence's topics live. `prefix` keeps their names apart from all others on the shared brokers."""

    prefix: str
    namespace: str
    brokers: dict[str, list[str]]


class _Code(str):
    __repr__ = str.__str__


def source_of(program, site):
    fronts = sorted({each.front for each in program.resources}) or [NATIVE]
    imports = [f"import pulumi_truing{'.native' * (front == NATIVE)} as {front}" for front in fronts]
    lines = [_construction(each, site) for each in program.resources]
    if mistake := program.mistake:
        lines.insert(mistake.before, _FAILURES[mistake.how].format(front=fronts[0]))
    return "\n".join([*imports, _PRELUDE, *lines, ""])


def urns_of(resource):
    """Its own, and then its parent's if it has one."""
    stem = f"urn:pulumi:{STACK}::{PROJECT}::"
    token = f"truing:index:{resource.kind}"
    if resource.front != NATIVE:
        token = f"pulumi-python:dynamic/truing:{resource.kind}"
    if resource.options_from != "parent":
        return [f"{stem}{token}::{resource.name}"]
    return [f"{stem}{_PARENT}${token}::{resource.name}", f"{stem}{_PARENT}::{_team_of(resource)}"]


def _team_of(resource):
    return f"team-{resource.name}-{resource.kind}"


def _construction(resource, site):
    if resource.place == OBJECT:
        arguments = {"namespace": site.namespace, "cluster_ref": "main"}
    else:
        arguments = {"brokers": [each.replace("127.0.0.1", resource.host) for each in site.brokers[resource.place]]}
    if resource.allow_data_loss:
        arguments["allow_data_loss"] = True
    keeping = {} if resource.delete_on_remove else {"delete_on_remove": False}
    topics = {site.prefix + name: _arguments(topic) for name, topic in resource.topics.items()}
    if resource.is_set:
        arguments |= {"topics": topics} | ({"defaults": keeping} if keeping else {})
    else:
        [(name, own)] = topics.items()
        arguments |= {"name": name} | own | keeping
    return f"{resource.front}.{resource.kind}({resource.name!r}, {_keywords(arguments)}, opts={_options(resource)})"


def _arguments(topic):
    settings = dict(topic.settings)
    if topic.retention_is_unknown and RETENTION in settings:
        settings[RETENTION] = _Code(f"unknown_at_preview({settings[RETENTION]})")
    partitions = settings.pop(PARTITIONS)
    optional = {
        "config": {path.removeprefix("config."): value for path, value in settings.items()},
        "adopt": topic.adopt,
        "allow_data_loss": topic.allow_data_loss,
        "accept_loss": _HAS_ACCEPT_LOSS and list(topic.accept_loss),
    }
    keeping = {} if topic.delete_on_remove else {"delete_on_remove": False}
    return {"partitions": partitions} | {key: value for key, value in optional.items() if value} | keeping


def _options(resource):
    ignored = [f"topics[*].{path}" if resource.is_set else path for path in resource.ignore_changes]
    options = {"protect": resource.protect, "retain_on_delete": resource.retain_on_delete, "ignore_changes": ignored}
    options = {key: value for key, value in options.items() if value}
    if resource.options_from == "transformation":
        options = {"transformations": _Code(f"[adding({_keywords(options)})]")}
    elif resource.options_from == "parent":
        inherited = {"protect": options.pop("protect")} if resource.protect else {}
        inherited["transformations"] = _Code(f"[adding({_keywords(options)})]")
        options = {"parent": _Code(f"team({_team_of(resource)!r}, {_keywords(inherited)})")}
    return f"ResourceOptions({_keywords(options | {'custom_timeouts': _Code('QUICK')})})"


def _keywords(arguments):
    return ", ".join(f"{key}={value!r}" for key, value in arguments.items())
