"""Thresholds on scores, such as "iou/mean>=45"."""

from __future__ import annotations

import operator
import re
from dataclasses import dataclass
from difflib import get_close_matches

from pointsight.errors import PointsightError
from pointsight.evaluation.tally import Scores

TESTS = {">=": operator.ge, "<=": operator.le, ">": operator.gt, "<": operator.lt, "==": operator.eq}
FORM = re.compile(rf"\s*([^<>=]+?)\s*({'|'.join(TESTS)})\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)\s*")


@dataclass(frozen=True)
class Gate:
    key: str
    test: str
    limit: float

    @classmethod
    def parse(cls, text: str) -> Gate:
        if not (match := FORM.fullmatch(text)):
            raise PointsightError(f"the gate {text!r} should read like 'iou/mean>=45', in quotes for the shell")
        return cls(match[1], match[2], float(match[3]))

    def __str__(self) -> str:
        return f"{self.key} {self.test} {self.limit:g}"

    def passes(self, scores: Scores) -> bool:
        if self.key not in scores:
            nearest = get_close_matches(self.key, list(scores), 3, 0)
            raise PointsightError(
                f"the gate '{self}' cannot be checked: these results and this truth give no such score. "
                f"The nearest are {', '.join(nearest) or 'none'}"
            )
        return bool(TESTS[self.test](scores[self.key], self.limit))
