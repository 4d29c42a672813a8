"""Version 1 of the protocol: plugin.proto, and the messages generated from it."""
