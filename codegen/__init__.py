"""Writes everything that derives from the models. Run `python -m codegen` in the checkout."""
