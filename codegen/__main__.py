import click

from codegen.files import from_models, from_sdk, generated, stale, write


@click.command()
@click.option("--check", is_flag=True, help="Change nothing, and fail if a file is stale.")
def main(check: bool) -> None:
    """Regenerate the CRDs, the package schema, the typed resources, the reference pages and the report's schema."""
    if not check:
        files = from_models()
        for name in write(files) + write(files | from_sdk()):
            click.echo(name)
    elif names := stale(generated()):
        raise click.ClickException(f"run `python -m codegen` to renew {', '.join(names)}")


main()
