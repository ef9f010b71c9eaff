"""The rounds of a benchmark on disk, so that it can be stopped and carried on."""

import json
from pathlib import Path
from typing import Any

from pointsight.errors import PointsightError
from pointsight.io.text import reading
from pointsight.simulation.tabletop.rounds import Try

FORMAT = 1


class Journal:
    """`terms` is whatever must not change between the runs that share a file. Without a path, nothing is kept."""

    def __init__(self, path: Path | None, terms: dict[str, Any]) -> None:
        self.path, self._head = path, {"format": FORMAT, "terms": json.loads(json.dumps(terms))}
        self.rounds: dict[str, list[Try]] = {}
        if path and path.exists():
            with reading(path):
                self.rounds = self._read(path)

    def _read(self, path: Path) -> dict[str, list[Try]]:
        stored = json.loads(path.read_bytes())
        if not isinstance(stored, dict) or stored.get("format") != FORMAT or not {"terms", "rounds"} <= stored.keys():
            raise PointsightError(f"{path} exists and is not a record of grasp rounds; choose another output")
        if changed := [key for key, value in self._head["terms"].items() if stored["terms"].get(key, value) != value]:
            raise PointsightError(f"{path} was played with other {', '.join(changed)}; choose another output")
        return {name: [Try(**each) for each in tries] for name, tries in stored["rounds"].items()}

    def add(self, name: str, tries: list[Try]) -> None:
        self.rounds[name] = tries
        if self.path:
            rounds = {name: [each._asdict() for each in tries] for name, tries in self.rounds.items()}
            self.path.parent.mkdir(parents=True, exist_ok=True)
            partial = self.path.with_name(f".{self.path.name}.partial")
            partial.write_text(json.dumps(self._head | {"rounds": rounds}), "utf-8")
            partial.replace(self.path)
