"""`truing import`: prints a Pulumi program for what exists, from manifests, Terraform's state, clusters and brokers."""

import asyncio
import contextlib
import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

import click
from click.core import ParameterSource

if TYPE_CHECKING:
    from pulumi_truing._importing import ClusterScope, Findings, KafkaChoice
    from truing.brokers import BrokerAccess

_MAX_PEM_BYTES = 4 << 20
_CLUSTER_OPTIONS = ("all_namespaces", "kubeconfig", "context")
_ACCESS_OPTIONS = ("tls", "ca", "cert", "key", "username", "mechanism", "client_properties")


@click.command("import")
@click.argument("files", nargs=-1, metavar="[FILE]...")
@click.option("--live", is_flag=True, help="Read the cluster and the brokers, not files.")
@click.option("-n", "--namespace", help="The namespace to read; for files, that of objects that name none.")
@click.option("-A", "--all-namespaces", is_flag=True, help="Read every namespace, not the context's.")
@click.option("--only", type=click.Choice(["kubernetes", "brokers"]), help="Declare just one of the two sides.")
@click.option(
    "--prefix",
    "prefixes",
    metavar="TEXT",
    multiple=True,
    help="Only names that start so, and the ACLs on them. For `pay.`, also a user or group called `pay`. Repeatable.",
)
@click.option("--set", "as_set", is_flag=True, help="Declare the broker topics as a TopicSet.")
@click.option(
    "--passwords",
    is_flag=True,
    help="Declare users' passwords too, read from the stack's config. Set the current ones, or `up` changes them.",
)
@click.option("--cluster", metavar="NAME", help="Of files: the provider alias, or strimzi.io/cluster label, to take.")
@click.option(
    "--package",
    type=click.Path(path_type=Path),
    metavar="DIR",
    multiple=True,
    help="Also import the kinds of a package that `truing generate` wrote.",
)
@click.option("--skip-refused", is_flag=True, help="Print the program without what cannot be adopted as it is.")
@click.option("--kubeconfig", metavar="FILE", help="Default: $KUBECONFIG, ~/.kube/config, or the Pod's account.")
@click.option("--context", help="Default: the kubeconfig's current context.")
@click.option(
    "--brokers",
    metavar="HOST:PORT,...",
    multiple=True,
    help="Every Rivven broker, or some kafka:// ones. Default: $TRUING_BROKERS and $TRUING_KAFKA.",
)
@click.option("--tls", is_flag=True, help="Use TLS towards the brokers. --ca and --cert imply it.")
@click.option("--ca", type=click.File("rb"), help="The authorities to trust. Default: the text in $TRUING_BROKER_CA.")
@click.option("--cert", type=click.File("rb"), help="For mutual TLS. Default: the text in $TRUING_BROKER_CERT.")
@click.option("--key", type=click.File("rb"), help="Its private key. Default: the text in $TRUING_BROKER_KEY.")
@click.option("--username", envvar="TRUING_BROKER_USERNAME", help="Log in, with $TRUING_BROKER_PASSWORD.")
@click.option("--mechanism", default="SCRAM-SHA-256", help="SCRAM-SHA-256 (the default), SCRAM-SHA-512 or PLAIN.")
@click.option(
    "--client-properties", metavar="FILE", help="Kafka's brokers and login. Default: $TRUING_KAFKA_PROPERTIES."
)
def command(files: tuple[str, ...], live: bool, skip_refused: bool, **options: Any) -> None:
    """Print a Pulumi program that adopts what exists, and changes none of it.

    FILE is a YAML or JSON manifest, Terraform's state, a folder of them, or - for standard input. With --live, the
    objects, topics and users come from the cluster and the brokers. Notes go to standard error.

    Strimzi's KafkaTopics stay objects, unless --only brokers, --brokers, --prefix or --set makes them BrokerTopics.
    """
    if live == bool(files):
        raise click.UsageError("give either files (- for standard input) or --live")
    prefixes = tuple(each.strip().removesuffix("*") for given in options["prefixes"] for each in given.split(","))
    if not all(prefixes):
        raise click.UsageError("--prefix is empty, which would choose everything")
    from pulumi_truing import _importing
    from truing.brokers.teams import Team

    team = Team(prefixes)
    findings = _importing.Findings(_importing.kinds_with(options["package"]), team, options["passwords"])
    if live:
        _refuse_options(("cluster",), "is for files")
        clusters = _clusters(options)
        asyncio.run(_importing.find_live(findings, _scope(options, needed=not clusters), clusters))
    else:
        _refuse_options(_CLUSTER_OPTIONS, "needs --live")
        _importing.find_in_files(findings, files, sys.stdin.buffer, options["namespace"], _kafka(findings, options))
    findings.client_properties = _kafka_file(options)
    tally = _tally(findings)
    if options["as_set"]:
        _importing.gather_into_sets(findings)
    usable = bool(findings.found) and (skip_refused or not findings.refusals)
    program = _importing.write_program(findings) if usable else None
    for note in (*findings.notes, *findings.omissions()):
        click.echo(f"note: {note}", err=True)
    if program is None:
        raise click.ClickException(_failure(findings.refusals))
    for line in (*(f"refused: {each}" for each in findings.refusals), *tally):
        click.echo(line, err=True)
    click.echo(program.encode(), nl=False)  # as bytes, since Python source is UTF-8 whatever the terminal is


def _kafka(findings: "Findings", options: dict[str, Any]) -> "KafkaChoice":
    """The brokers are only written into the program, and nothing is sent to them."""
    from pulumi_truing._importing import KafkaChoice, strimzi
    from truing.brokers import capabilities_of

    access = None
    if options["brokers"] or options["client_properties"]:
        given = [each if "://" in each else f"kafka://{each}" for each in options["brokers"]]
        (access,) = _clusters(options | {"brokers": given})
        if not capabilities_of(access.brokers).acls:
            raise click.UsageError("with files, --brokers names Kafka's brokers")
    else:
        _refuse_options(_ACCESS_OPTIONS, "needs --live or --brokers")
    generated = {each.name for each in findings.kinds.packages if each.resource.group == strimzi.GROUP}
    if options["only"] == "kubernetes":
        kinds: tuple[str, ...] = ()
    elif options["only"] or access or options["prefixes"] or options["as_set"]:
        kinds = (strimzi.TOPIC, strimzi.USER)
    else:
        kinds = () if strimzi.USER in generated else (strimzi.USER,)
    return KafkaChoice(access=access, cluster=options["cluster"], strimzi_kinds=kinds, only=options["only"])


def _tally(findings: "Findings") -> list[str]:
    from pulumi_truing._importing.findings import counted

    topics, users = (sum(key[0] == type_ for key in findings.found) for type_ in ("BrokerTopic", "KafkaUser"))
    said = f"{counted(topics, 'topic')} and {counted(users, 'user')}, with {counted(findings.acl_count, 'ACL')}"
    return [f"note: declared on the brokers: {said}"] if topics or users else []


def _failure(refusals: list[str]) -> str:
    if not refusals:
        return "found nothing to import"
    return "\n".join([*refusals, "Correct what is refused, or print the rest with --skip-refused."])


def _refuse_options(names: tuple[str, ...], why: str) -> None:
    for name in names:
        if click.get_current_context().get_parameter_source(name) is ParameterSource.COMMANDLINE:
            raise click.UsageError(f"--{name.replace('_', '-')} {why}")


def _scope(options: dict[str, Any], *, needed: bool) -> "ClusterScope | None":
    from pulumi_truing._importing import ClusterScope
    from truing.kube import Connection
    from truing.kube.errors import NoCluster

    namespace = options["namespace"]
    if options["only"] == "brokers":
        _refuse_options(("namespace", *_CLUSTER_OPTIONS), "does not go with --only brokers")
        return None
    if namespace:
        _refuse_options(("all_namespaces",), "does not go with --namespace")
    try:
        connection = Connection.load(options["kubeconfig"], context=options["context"])
    except NoCluster:
        if needed or namespace or any(options[name] for name in _CLUSTER_OPTIONS):
            raise
        return None
    return ClusterScope(connection, None if options["all_namespaces"] else namespace or connection.namespace)


def _clusters(options: dict[str, Any]) -> "list[BrokerAccess]":
    from truing.brokers import Auth, BrokerAccess, Tls, capabilities_of
    from truing.brokers.ambient import ambient_addresses, kafka_access

    if options["only"] == "kubernetes":
        _refuse_options(("brokers", *_ACCESS_OPTIONS), "does not go with --only kubernetes")
        return []
    file = options["client_properties"]
    ambient = ["" if file else os.environ.get("TRUING_BROKERS", ""), ",".join(ambient_addresses(file))]
    given = [f"kafka://{each}" if file and "://" not in each else each for each in options["brokers"]]
    if not (lists := [",".join(given)] if given else list(dict.fromkeys(filter(None, ambient)))):
        _refuse_options(("only", *_ACCESS_OPTIONS), "needs --brokers or TRUING_BROKERS, or TRUING_KAFKA")
        return []
    pems = {name: _pem(name, options[name]) for name in ("ca", "cert", "key")}
    auth = None
    if options["username"]:
        if not (password := os.environ.get("TRUING_BROKER_PASSWORD")):
            raise click.UsageError("a login needs its password in TRUING_BROKER_PASSWORD")
        auth = Auth(options["mechanism"], options["username"], password)
    else:
        _refuse_options(("mechanism",), "needs --username")
    tls = Tls(**pems) if options["tls"] or any(pems.values()) else None
    return [
        kafka_access(brokers, tls, auth, file) if capabilities_of(brokers).acls else BrokerAccess(brokers, tls, auth)
        for brokers in lists
    ]


def _kafka_file(options: dict[str, Any]) -> str | None:
    """For a login that came from a file: its path, or nothing if that is the environment's."""
    if options["username"]:
        return None
    return options["client_properties"] or ("" if os.environ.get("TRUING_KAFKA_PROPERTIES") else None)


def _pem(name: str, file: BinaryIO | None) -> str | None:
    from truing.saved_text import UnreadableFile, read_saved

    if file is None:
        return os.environ.get(f"TRUING_BROKER_{name.upper()}") or None
    with contextlib.suppress(UnreadableFile):
        if "-----BEGIN " in (text := read_saved(file, _MAX_PEM_BYTES)):
            return text
    raise click.UsageError(f"--{name} must be a PEM file of at most {_MAX_PEM_BYTES >> 20} MiB")
