"""The plugin's process."""

import gc
import importlib.util
import sys


def main() -> None:
    gc.disable()  # until the core is loaded, since nothing that an import makes is garbage
    # The plugin needs only the protocol's stubs, and their parent packages would load all of Pulumi's SDK.
    for package in ("pulumi", "pulumi.runtime"):
        spec = importlib.util.find_spec(package)
        assert spec
        sys.modules[package] = importlib.util.module_from_spec(spec)
    from truing_provider.native.server import serve

    serve()


if __name__ == "__main__":
    main()
