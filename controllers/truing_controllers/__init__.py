"""The controllers that `truing operator` runs."""
