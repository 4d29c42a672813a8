"""The narrated demo."""
