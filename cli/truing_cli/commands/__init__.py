"""One module for each subcommand, named after it, with a `command` in it."""
