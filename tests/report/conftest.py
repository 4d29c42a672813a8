from tests.provider.conftest import _no_overrides, brokers, objects, sandbox_brokers, stack, topic

__all__ = ["_no_overrides", "brokers", "objects", "sandbox_brokers", "stack", "topic"]
