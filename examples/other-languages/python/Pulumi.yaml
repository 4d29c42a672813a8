name: generated-python
runtime: python
description: Topics, through a Python SDK that Pulumi generated.
