import click


@click.command("crds")
@click.argument("names", metavar="[KIND]...", nargs=-1)
def command(names: tuple[str, ...]) -> None:
    """Print the CustomResourceDefinitions, all or those of some kinds.

    \b
    truing crds | kubectl apply --server-side -f -
    """
    from truing.kinds import KINDS
    from truing.kinds.definitions import crds_yaml

    choice = click.Choice([kind.__name__ for kind in KINDS], case_sensitive=False)
    wanted = {choice.convert(name, None, None) for name in names}
    click.echo(crds_yaml(kind for kind in KINDS if not wanted or kind.__name__ in wanted), nl=False)
