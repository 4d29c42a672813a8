"""Check, diff, create, read, update, delete and wait, with no knowledge of how Pulumi calls them."""
