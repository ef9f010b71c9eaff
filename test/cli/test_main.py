import subprocess
import sys

import pytest

from pointsight.cli.main import main


def test_help_lists_the_commands_and_imports_nothing_heavy():
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "pointsight", "--help"], capture_output=True, text=True
    )
    assert {"run", "play", "info", "convert", "eval", "train", "simulate", "bench"} <= set(done.stdout.split())
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"matplotlib", "numba", "open3d", "ray", "rclpy", "rosbags", "scipy", "torch"}


def test_an_error_is_one_line_in_which_names_stay_text(tmp_path, capsys):
    with pytest.raises(SystemExit, match="1"):
        main(["run", str(tmp_path / "[bold]:smile:.bag"), "-o", str(tmp_path / "out")])
    (line,) = capsys.readouterr().err.strip().splitlines()
    assert line.startswith("error: ") and "[bold]:smile:.bag" in line
