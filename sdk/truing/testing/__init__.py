"""A sandbox of real servers, and stand-ins, for tests."""
