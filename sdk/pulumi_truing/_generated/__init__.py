# Generated from the models by `python -m codegen`. Do not edit.
