import json
from importlib.util import find_spec
from pathlib import Path

import pytest

from pointsight.cli.main import main

SAMPLE = str(Path(__file__).parents[2] / "bags/street")


def bench(*arguments):
    with pytest.raises(SystemExit) as done:
        main(["bench", *arguments])
    return done.value.code


def test_json_rows_name_their_peers(capsys):
    assert bench(SAMPLE, "--json", "--only", "network", "--only", "messages") == 0
    rows = {row["name"]: row for row in json.loads(capsys.readouterr().out)}
    assert all(list(row) == ["name", "ms", "peer", "peer_ms"] and row["ms"] > 0 for row in rows.values())
    assert rows["backbone"]["peer"] == ("spconv" if find_spec("spconv") else None)
    assert (rows["decode"]["peer"], rows["decode"]["peer_ms"]) == (None, None)


def test_whole_runs_are_timed_at_every_size(capsys):
    assert bench(SAMPLE, "--json", "--only", "runs") == 0
    rows = {row["name"]: row["ms"] for row in json.loads(capsys.readouterr().out)}
    assert {"street run, a frame", "street frame of 1,000 points", "street frame of 1,200,000 points"} <= set(rows)
    assert min(rows.values()) > 0


def test_an_unknown_group_lists_the_groups(capsys):
    assert bench(SAMPLE, "--only", "netwrk") == 1
    assert "choose from network" in capsys.readouterr().err
