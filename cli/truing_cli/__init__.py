"""The `truing` command: argument parsing and printing only."""
