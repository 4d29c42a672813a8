"""Applies a mirrored folder of a Git clone to a cluster. See docs/tasks/restore.md."""
