"""Runs the operator. With the argument `crds`, prints the CRDs that it needs."""

import sys

import yaml

from truing.kinds import crd
from truing.reconcile import Operator

from .controllers import controllers
from .kinds import KINDS

if sys.argv[1:] == ["crds"]:
    print(yaml.safe_dump_all(map(crd, KINDS)))
else:
    Operator(*controllers()).main()
