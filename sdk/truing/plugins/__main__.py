"""Serves the plugin class that `module:Class` names, as a built-in or an entry point does."""

import pkgutil
import sys

from truing.plugins.serving import serve

if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit("usage: python -m truing.plugins module:Class")
    serve(pkgutil.resolve_name(sys.argv[1]))
