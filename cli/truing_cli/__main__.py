from truing_cli.main import main

main(prog_name="truing")
