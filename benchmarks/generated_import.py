"""What importing a generated package costs a program, against importing `pulumi`. It needs Strimzi's Kafka CRD.

Each figure is the median of 11 processes, with compiled bytecode.
"""

import compileall
import json
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.measuring import BenchmarkError, Report, Target, scaled
from benchmarks.measuring.processes import ROOT

_CRD = Path(os.environ.get("STRIMZI_KAFKA_CRD") or ROOT.parent / "shared/data/crds/strimzi/kafkas.yaml")
_STEPS = {
    "`import pulumi`": "import pulumi",
    "then the package, with all of Truing that it needs": "from strimzi_kinds import Kafka",
    "then the kind's description, as the first resource reads it": "Kafka._resource_type",
    "then the classes for nested fields, if the program names one": "from strimzi_kinds import KafkaSpecKafkaArgs",
}
_PROGRAM = """\
import sys, time
spent = []
for step in sys.argv[1:]:
    code, before = compile(step, "step", "exec"), time.process_time()
    exec(code)
    spent.append(time.process_time() - before)
print(spent)
"""


def run(scale: float) -> Report:
    if not _CRD.is_file():
        raise BenchmarkError("set STRIMZI_KAFKA_CRD to the file of Strimzi's Kafka CRD")
    with tempfile.TemporaryDirectory() as folder:
        generate = [sys.executable, "-m", "truing_cli", "generate", str(_CRD.resolve()), "--out=strimzi_kinds"]
        subprocess.run(generate, cwd=folder, check=True, capture_output=True)
        compileall.compile_dir(folder, quiet=1)
        argv = [sys.executable, "-c", _PROGRAM, *_STEPS.values()]
        runs = [json.loads(subprocess.check_output(argv, cwd=folder)) for _ in range(scaled(11, scale))]
    medians = [statistics.median(each) for each in zip(*runs, strict=True)]
    return Report(
        f"Importing the package of Strimzi's Kafka CRD ({_CRD.stat().st_size // 1000} kB)",
        ("Step", "CPU, ms"),
        [(name, seconds * 1000) for name, seconds in zip(_STEPS, medians, strict=True)],
        [Target("The package ÷ pulumi", statistics.median(each[1] / each[0] for each in runs), at_most=1)],
    )
