"""`truing operator`: runs the controllers."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from truing.saved_text import read_saved

if TYPE_CHECKING:
    from truing_controllers.topic_plugins.steps import TopicSteps

_MAX_KNOWN_HOSTS_BYTES = 4 << 20
_CONTROLLERS = ("topics", "watch-rules")
_YEAR = 365 * 24 * 3600
# These say how this process runs, which a Deployment decides for itself.
_NOT_DEPLOYED = {"leader_elect", "lease_namespace", "metrics_address", "work_folder", "default_known_hosts"}


def _listed(_: click.Context, option: click.Parameter, given: tuple[str, ...]) -> tuple[str, ...]:
    """Repeated, comma-separated, or both."""
    from truing.kinds.patterns import DNS_LABEL, fits

    values = tuple(dict.fromkeys(part.strip() for text in given for part in text.split(",")))
    for value in values:
        if option.name == "controllers" and value not in _CONTROLLERS:
            raise click.BadParameter(f"{value!r} is not one of {', '.join(_CONTROLLERS)}")
        if option.name == "namespaces" and not fits(DNS_LABEL, value):
            raise click.BadParameter(f"{value!r} is not the name of a namespace")
    return values


def _names(*flags: str, metavar: str, help: str) -> Callable[[Any], Any]:
    return click.option(*flags, multiple=True, callback=_listed, metavar=metavar, help=help)


def _seconds(*flags: str, help: str) -> Callable[[Any], Any]:
    def check(_: click.Context, __: click.Parameter, seconds: float | None) -> float | None:
        if seconds is not None and not 0 < seconds <= _YEAR:
            raise click.BadParameter(f"must be more than 0 seconds and at most a year, not {seconds:g}")
        return seconds

    return click.option(*flags, type=float, callback=check, metavar="SECONDS", help=help)


@click.command("operator")
@_names(
    "--controllers", metavar="NAME,...", help="topics, watch-rules or both. By default, those whose CRDs are there."
)
@_names("--namespaces", "--namespace", "-n", metavar="NAME,...", help="Watch only these. By default, all.")
@click.option("--leader-elect", is_flag=True, help="Work only while holding the Lease truing-operator.")
@click.option("--shards", type=click.IntRange(1, 64), metavar="N", help="Divide the work among replicas, in N parts.")
@click.option("--lease-namespace", metavar="NAME", help="Where the Leases are. By default, the context's or the Pod's.")
@_seconds("--lease-duration", help="How long a silent replica keeps its work.  [default: 15]")
@click.option("--metrics-address", metavar="[HOST]:PORT", help="Serve /metrics, /healthz and /readyz there.")
@click.option("--no-events", is_flag=True, help="Write no Events.")
@click.option(
    "--log-format",
    type=click.Choice(["json", "text"]),
    default="json",
    show_default=True,
    help="The form of the logs on standard error.",
)
@click.option(
    "--log-level",
    type=click.Choice(["debug", "info", "warning", "error"]),
    default="info",
    show_default=True,
    help="The least level that is logged.",
)
@_seconds("--topic-resync", "resync", help="How often a topic is compared with its brokers.  [default: 120]")
@_seconds("--topic-retry", "retry", help="The wait after an error, or for a cluster.  [default: 30]")
@_seconds("--broker-timeout", help="How long a broker may stay silent.  [default: 10]")
@click.option("--steps", type=click.Path(path_type=Path), metavar="FILE", help="Plugins to run for each topic.")
@click.option("--plugin-folder", type=click.Path(path_type=Path), metavar="DIR", help="Where more plugins are.")
@click.option("--dry-run", is_flag=True, help="Print what the steps would write, and exit.")
@click.option("--show-config", is_flag=True, help="Add each plugin's rendered config to that.")
@_names("--in-cluster-kube-providers", metavar="NS/NAME,...", help="KubeProviders that may use the operator's account.")
@click.option("--allow-file-remotes", is_flag=True, help="Accept file:// Git remotes.")
@click.option("--allow-http-credentials", is_flag=True, help="Send Git credentials over plain HTTP.")
@click.option("--default-known-hosts", type=click.File("rb"), help="For GitProviders that name none.")
@click.option("--work-folder", type=click.Path(file_okay=False, path_type=Path), help="Where repositories are cloned.")
@_seconds("--settle-quiet", help="How long a target's rules must be quiet before they take effect.  [default: 2]")
@_seconds("--push-interval", help="The least time between two pushes to a branch.  [default: 5]")
@_seconds("--fetch-interval", help="How often an idle branch looks for others' commits.  [default: 60]")
@_seconds("--discovery-interval", help="How often a source cluster's types are read again.  [default: 30]")
@_seconds(
    "--git-retry", "retry_interval", help="The longest wait before a failed watch-rule step is repeated.  [default: 10]"
)
@_seconds("--git-timeout", help="How long one Git command may take.  [default: 120]")
@click.option(
    "--brake-percent",
    type=click.IntRange(0, 100),
    metavar="N",
    help="Hold a deletion that takes more than this share of a target's documents.  [default: 50]",
)
@click.option(
    "--brake-minimum", type=click.IntRange(1), metavar="N", help="Hold none of fewer documents.  [default: 5]"
)
@_seconds("--brake-period", help="Removals within this time count as one deletion.  [default: 3600]")
@click.option("--check", is_flag=True, help="Say which controllers the cluster's CRDs allow, and exit.")
@click.option("--print-manifests", is_flag=True, help="Print the RBAC and Deployment for these options, and exit.")
@click.option("--image", metavar="NAME", help="The image in that Deployment.")
@click.option("--allow-secret-writes", is_flag=True, help="Add the role that generateWhenMissing needs to them.")
def command(
    *,
    check: bool,
    print_manifests: bool,
    image: str | None,
    allow_secret_writes: bool,
    steps: Path | None,
    dry_run: bool,
    show_config: bool,
    **options: Any,
) -> None:
    """Run the controllers, against the current kubeconfig or the Pod's cluster."""
    from truing.reconcile import configure_logging
    from truing_controllers import manifests, running, topics, watch_rules

    if (image or allow_secret_writes) and not print_manifests:
        raise click.UsageError(f"{'--image' if image else '--allow-secret-writes'} needs --print-manifests")
    for part in ("namespace", "duration"):
        if options[f"lease_{part}"] and not (options["leader_elect"] or options["shards"] or print_manifests):
            raise click.UsageError(f"--lease-{part} needs --leader-elect or --shards")
    if not steps and (dry_run or options["plugin_folder"]):
        raise click.UsageError(f"{'--dry-run' if dry_run else '--plugin-folder'} needs --steps")
    if show_config and not dry_run:
        raise click.UsageError("--show-config needs --dry-run")
    if steps and "topics" not in (options["controllers"] or _CONTROLLERS):
        raise click.UsageError("--steps needs the topics controller")
    if check + print_manifests + dry_run > 1:
        raise click.UsageError("give only one of --check, --print-manifests and --dry-run")
    topic_settings, watch_rule_settings = _settings(topics.Settings, options), _settings(watch_rules.Settings, options)
    chosen = options["controllers"] or _CONTROLLERS
    if print_manifests:
        objects = manifests.manifests(
            controllers=chosen,
            namespaces=options["namespaces"],
            mirrors_in_cluster="watch-rules" in chosen and bool(options["in_cluster_kube_providers"]),
            writes_secrets=allow_secret_writes,
            steps=_steps_text(steps) if steps else None,
            arguments=list(_deployed_arguments(options)),
            image=image,
            shards=options["shards"],
        )
        click.echo(manifests.as_yaml(objects), nl=False)
    elif check:
        obstacles = running.survey(chosen)
        for name, why in obstacles.items():
            click.echo(f"{name}: {why or 'ok'}")
        raise SystemExit(1 if any(obstacles.values()) else 0)
    elif steps and dry_run:
        from truing_controllers.topic_plugins import preview

        configure_logging("text", options["log_level"].upper())
        previews = preview.dry_run(_topic_steps(steps, options), options["namespaces"])
        click.echo("\n".join(preview.describe(previews, show_config=show_config)) or "There are no topics.")
        raise SystemExit(1 if preview.has_failures(previews) else 0)
    else:
        configure_logging(options["log_format"], options["log_level"].upper())
        topic_steps = _topic_steps(steps, options) if steps else None
        operator = running.build_operator(
            options["controllers"] or running.runnable_controllers(),
            namespaces=options["namespaces"],
            leader_elect=options["leader_elect"],
            lease_namespace=options["lease_namespace"],
            shards=options["shards"],
            lease_duration=options["lease_duration"],
            address=options["metrics_address"],
            events=not options["no_events"],
            topic_settings=topic_settings,
            watch_rule_settings=watch_rule_settings,
            topic_steps=topic_steps,
        )
        operator.main([], tune=True)


def _topic_steps(steps: Path, options: dict[str, Any]) -> "TopicSteps":
    from truing_controllers.topic_plugins.steps import TopicSteps

    return TopicSteps(steps, folder=options["plugin_folder"])


def _steps_text(steps: Path) -> str:
    """The plugins' names are not checked, since the image may have ones that this machine lacks."""
    from truing.plugins.host.documents import MAX_FILE
    from truing.plugins.host.steps import read_steps

    read_steps(steps)
    return read_saved(steps, MAX_FILE)


def _settings(cls: Any, options: dict[str, Any]) -> Any:
    """Options are named as the fields of a controller's Settings, which hold the defaults."""
    import attrs

    given = {name: options[name] for name in attrs.fields_dict(cls) if options.get(name) is not None}
    if "default_known_hosts" in given:
        given["default_known_hosts"] = read_saved(given["default_known_hosts"], _MAX_KNOWN_HOSTS_BYTES)
    return cls(**given)


def _deployed_arguments(options: dict[str, Any]) -> Iterator[str]:
    context = click.get_current_context()
    for option in command.params:
        name = option.name or ""
        if name not in options or context.get_parameter_source(name) is click.core.ParameterSource.DEFAULT:
            continue
        if name in _NOT_DEPLOYED:
            raise click.UsageError(f"{option.opts[0]} does not go with --print-manifests: edit the Deployment instead")
        value = options[name]
        yield option.opts[0] + ("" if value is True else f"={','.join(value) if isinstance(value, tuple) else value}")
