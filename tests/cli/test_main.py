"""Which modules a command loads, and that the benchmark knows every command."""

import subprocess
import sys

from benchmarks import ways_in
from tests.support import usm_command
from usm.cli.main import COMMANDS


def modules_after(*arguments):
    program = (
        "import atexit, sys; from usm.cli.main import main;"
        "atexit.register(lambda: print(*sys.modules)); main()"
    )
    done = subprocess.run([sys.executable, "-c", program, *arguments], capture_output=True)
    assert done.returncode == 0, done.stderr
    return set(done.stdout.decode().splitlines()[-1].split())


def test_the_help_needs_nothing_that_the_light_install_lacks():
    loaded = modules_after("--help")
    assert {f"usm.cli.{module}" for module in COMMANDS.values()} <= loaded
    lacking = {"torch", "ray", "mlflow", "scipy", "pandas", "pyarrow", "matplotlib", "openai"}
    assert not loaded & {*lacking, "filelock", "fsspec"}


def test_a_command_loads_no_other():
    loaded = modules_after("solve", "--help")
    assert [name for name in set(COMMANDS.values()) if f"usm.cli.{name}" in loaded] == ["solving"]


def test_a_misspelt_command_is_told_the_nearest():
    assert "predict" in usm_command("predikt").errors
    assert "convert" in usm_command("data", "konvert").errors


def test_every_command_is_timed():
    assert set(COMMANDS) <= {*ways_in.COMMANDS, "serve"}
