import json
import subprocess
import sys

from truing.testing.environment import Environment, passphrase
from truing_provider.drivers.objects.cluster import KUBECONFIG_OVERRIDE

AWKWARD = "a b'c\"$(false)`false`\n;"
ENVIRONMENT = Environment({"KUBECONFIG": AWKWARD}, ["/sandbox/bin"])
BASE = {"PATH": "/bin", "KUBECONFIG": "mine", "PULUMI_ACCESS_TOKEN": "t", "no_proxy": ".corp", "EDITOR": "vi"}


def test_a_command_keeps_the_users_variables_but_not_their_cluster_or_login():
    assert ENVIRONMENT.applied_to(BASE) == {
        "EDITOR": "vi",
        "KUBECONFIG": AWKWARD,
        "PATH": "/sandbox/bin:/bin",
        "NO_PROXY": ".corp,127.0.0.1,localhost,::1",
        "no_proxy": ".corp,127.0.0.1,localhost,::1",
    }


def test_an_override_of_the_users_own_cannot_lead_the_provider_to_their_cluster():
    assert KUBECONFIG_OVERRIDE not in ENVIRONMENT.applied_to({KUBECONFIG_OVERRIDE: "production"})


def test_applying_it_twice_changes_nothing_more():
    once = ENVIRONMENT.applied_to(BASE)
    assert ENVIRONMENT.applied_to(once) == once


def test_a_user_who_bypasses_every_proxy_still_does():
    assert ENVIRONMENT.applied_to({"NO_PROXY": "*"})["no_proxy"] == "*"


def test_the_shell_script_makes_the_same_change():
    script = ENVIRONMENT.shell_script(BASE) + '\n"$0" -c "import json, os; print(json.dumps(dict(os.environ)))"'
    seen = json.loads(subprocess.check_output(["/bin/sh", "-c", script, sys.executable], env=BASE))
    assert ENVIRONMENT.applied_to(BASE).items() <= seen.items()
    assert "PULUMI_ACCESS_TOKEN" not in seen


def test_each_user_has_a_private_passphrase_that_outlasts_a_sandbox(tmp_path, monkeypatch):
    seen = set()
    for user in ("one", "two"):
        (tmp_path / user / "truing").mkdir(parents=True)
        monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / user))
        seen |= {passphrase(), passphrase()}
        assert [path.stat().st_mode & 0o777 for path in (tmp_path / user / "truing").iterdir()] == [0o600]
    assert len(seen) == 2
