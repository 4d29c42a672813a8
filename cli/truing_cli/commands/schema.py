import click


@click.command("schema")
def command() -> None:
    """Print the Pulumi package schema."""
    from truing_provider.package_schema import package_schema_text

    click.echo(package_schema_text(), nl=False)
