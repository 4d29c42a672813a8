"""A stand-in for a standalone Rivven 0.0.22 broker: its wire protocol and its quirks, with records in memory."""

from truing.testing.broker.server import StandInBroker

__all__ = ["StandInBroker"]
