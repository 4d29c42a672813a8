"""The code in the page on generated kinds runs."""

import shlex
import shutil

from click.testing import CliRunner

from pulumi_truing.testing import Mocks
from tests.docs_code import blocks
from tests.generating.packages import Package
from tests.generating.test_risks import judge
from tests.sdk.mocked import run_under
from tests.upstream_data import upstream
from truing_cli.main import main

PAGE = "docs/tasks/custom-resources.md"


def test_the_page_generates_its_package_and_declares_a_certificate(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    shutil.copy(upstream("crds/cert-manager/certificates.yaml"), tmp_path)
    (tmp_path / "risks.yaml").write_text(blocks(PAGE, "yaml")[0])
    assert CliRunner().invoke(main, shlex.split(blocks(PAGE, "sh")[0])[1:], catch_exceptions=False).exit_code == 0
    names = {}
    assert run_under(Mocks(), lambda: exec(blocks(PAGE, "python")[0], names) or names["web"].secret_name) == "web-tls"
    certificate = Package(tmp_path / "cert_kinds", "").type("Certificate")
    assert judge(certificate, {"revisionHistoryLimit": 3}, {}) == {"revision_history_limit": "data-loss"}
