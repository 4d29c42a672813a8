import subprocess
import sys

A_USERS_TEST = """
import sys
import pytest

@pytest.fixture
def namespace():
    return "mine"

def test_it(namespace):
    assert namespace == "mine"
    assert {name for name in sys.modules if name.startswith("truing")} == {
        "truing", "truing.errors", "truing.testing", "truing.testing.errors", "truing.testing.pytest_plugin"
    }
"""

WITHOUT_EXTRAS = """
import sys
sys.modules.update(dict.fromkeys(["pytest_asyncio", "rattler", "cryptography"]))
import pytest
sys.exit(pytest.main(["-Werror", "--disable-plugin-autoload", "-p", "truing"]))
"""


def test_the_plugin_is_light_and_harmless_without_the_extra_or_pytest_asyncio(tmp_path):
    (tmp_path / "pytest.ini").touch()
    (tmp_path / "test_user.py").write_text(A_USERS_TEST)
    result = subprocess.run([sys.executable, "-c", WITHOUT_EXTRAS], cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    assert "1 passed" in result.stdout
