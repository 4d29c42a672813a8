import click

from codegen.files import generated, stale, write


@click.command()
@click.option("--check", is_flag=True, help="Change nothing, and fail if a file is stale.")
def main(check: bool) -> None:
    """Regenerate the CRDs, the package schema, the typed resources and the reference pages."""
    files = generated()
    if not check:
        for name in write(files):
            click.echo(name)
    elif names := stale(files):
        raise click.ClickException(f"run `python -m codegen` to renew {', '.join(names)}")


main()
