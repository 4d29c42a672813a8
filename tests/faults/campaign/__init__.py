"""Turns the fault kit on the product. `python -m tests.faults.campaign` is the long run; see docs/faults.md."""
