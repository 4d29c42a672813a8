"""Keeps folders of a Git branch equal to collections of objects. It knows nothing of rules."""
