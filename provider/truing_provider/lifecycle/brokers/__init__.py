"""The lifecycle of topics that are managed straight on their brokers."""
