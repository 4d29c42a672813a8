"""Typed Pulumi resources for broker topics and watch rules."""
