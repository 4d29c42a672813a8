"""The real sops and age-keygen."""

import functools
import json
import subprocess

from truing.testing.programs import program


def age_key():
    """The key file's text, and its recipient."""
    made = subprocess.run([program("age-keygen")], capture_output=True, text=True, check=True)
    return made.stdout, made.stderr.split()[-1]


@functools.cache
def decrypt(content, key):
    command = [program("sops"), "decrypt", "--input-type=yaml", "--output-type=json"]
    result = subprocess.run(command, input=content, env={"SOPS_AGE_KEY": key}, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)
