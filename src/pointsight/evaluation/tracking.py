"""HOTA (Luiten et al., 2021) and CLEAR's MOTA and id switches, on footprint IoU, as TrackEval defines them.

TrackEval itself needs numpy 2 and OpenCV, and holds a matrix of every true id by every given one.
"""

from array import array
from collections import Counter
from itertools import count, pairwise

import numpy as np
from scipy.optimize import linear_sum_assignment

from pointsight.evaluation.objects import BoxPairs
from pointsight.evaluation.rules import least_iou
from pointsight.evaluation.tally import Sample, Scores, Tally
from pointsight.geometry.arrays import Floats, Ints

ALPHAS = np.arange(1, 20) / 20 - 1e-12  # HOTA is a mean over these IoU thresholds


class Tracking:
    """One class in one recording."""

    def __init__(self, name: str) -> None:
        self._name, self._least = name, least_iou(name)
        self._previous: dict[int, int] = {}  # true id to given id, in the previous frame
        self._latest: dict[int, int] = {}  # the same, whenever it was last matched
        self._true_frames: Counter[int] = Counter()
        self._given_frames: Counter[int] = Counter()
        self._overlaps = array("d")  # rows of frame, period, true id, given id, IoU, share of their overlaps
        self._frames, self._spare_ids = count(), count(-1, -1)

    def add(self, tally: Tally, pairs: BoxPairs) -> None:
        true_ids, given_ids, iou = self._counted(pairs)
        self._true_frames.update(true_ids.tolist())
        self._given_frames.update(given_ids.tolist())
        matches, switches = self._continue_matches(true_ids, given_ids, iou) if iou.size else (0, 0)
        tally.add(("clear", self._name), [len(true_ids), len(given_ids), matches, switches])
        frame, contested = next(self._frames), iou.sum(0) + iou.sum(1)[:, None] - iou
        for row, column in np.argwhere(iou):
            overlap = iou[row, column], iou[row, column] / contested[row, column]
            self._overlaps.extend([frame, tally.periods - 1, true_ids[row], given_ids[column], *overlap])

    def finish(self, tally: Tally) -> None:
        """HOTA matches each frame by how well the ids agree over the whole recording, so it has to wait."""
        if not self._overlaps:
            return
        frame, period, true_id, given_id, iou, share = np.array(self._overlaps).reshape(-1, 6).T
        ids, pair = np.unique(np.column_stack([true_id, given_id]), axis=0, return_inverse=True)
        pair = pair.ravel()
        frames = np.array([self._true_frames[true] + self._given_frames[given] for true, given in ids])
        together = np.bincount(pair, share)
        merit = (together / (frames - together))[pair] * iou
        edges = np.flatnonzero(np.diff(frame, prepend=-1, append=-1))
        chosen = np.concatenate([a + _assign(true_id[a:b], given_id[a:b], merit[a:b]) for a, b in pairwise(edges)])
        matched = np.column_stack([np.bincount(pair[chosen], iou[chosen] >= alpha, len(ids)) for alpha in ALPHAS])
        association = matched / (frames[:, None] - matched)
        for at in chosen:
            hit = iou[at] >= ALPHAS
            tally.add(("hota", self._name), np.append(hit, hit * association[pair[at]]), int(period[at]))

    def _counted(self, pairs: BoxPairs) -> tuple[Ints, Ints, Floats]:
        """Drops uncounted objects with the results that match them, and unmatched results where nothing is labelled."""
        truth, result = pairs.truth, pairs.result
        given = np.flatnonzero(result.name == self._name)
        iou = pairs.iou_bev[:, given]
        rows, columns = _best_matches(iou * (iou >= self._least))
        wanted, kept = truth.counted & (truth.name == self._name), result.counted[given]
        kept[columns] = wanted[rows]
        return (
            self._distinct(truth.instance[wanted]),
            self._distinct(result.instance[given[kept]]),
            iou[wanted][:, kept],
        )

    def _distinct(self, instances: Ints) -> Ints:
        """A box with no id, or with one that the frame has already used, starts a track that never continues."""
        ids: list[int] = []
        for instance in instances.tolist():
            ids.append(instance if instance and instance not in ids else next(self._spare_ids))
        return np.array(ids, np.int64)

    def _continue_matches(self, true_ids: Ints, given_ids: Ints, iou: Floats) -> tuple[int, int]:
        continues = np.array([self._previous.get(true, 0) for true in true_ids])[:, None] == given_ids
        rows, columns = _best_matches((1000 * continues + iou) * (iou >= self._least))
        self._previous = dict(zip(true_ids[rows].tolist(), given_ids[columns].tolist(), strict=True))
        switches = sum(self._latest.get(true, given) != given for true, given in self._previous.items())
        self._latest |= self._previous
        return len(rows), switches


def track_scores(sample: Sample) -> Scores:
    scores: Scores = {}
    for (name,) in sample.under("clear"):
        objects, results, matches, switches = sample.total(("clear", name))
        if not objects:
            continue
        hits, associated = sample.total(("hota", name), 2 * len(ALPHAS)).reshape(2, -1)
        detection, association = hits / np.maximum(objects + results - hits, 1), associated / np.maximum(hits, 1)
        values = {
            "hota": 100 * np.sqrt(detection * association).mean(),
            "deta": 100 * detection.mean(),
            "assa": 100 * association.mean(),
            "mota": 100 * (matches - (results - matches) - switches) / objects,
            "id_switches": switches,
            "missed": objects - matches,
            "false": results - matches,
        }
        scores |= {f"tracks/{name}/{key}": float(value) for key, value in values.items()}
    return scores


def _best_matches(merit: Floats) -> tuple[Ints, Ints]:
    rows, columns = linear_sum_assignment(merit, maximize=True)
    real = merit[rows, columns] > 0
    return rows[real], columns[real]


def _assign(true_ids: Floats, given_ids: Floats, merit: Floats) -> Ints:
    """Which of a frame's overlapping pairs make the best one-to-one match."""
    rows, columns = (np.unique(ids, return_inverse=True)[1] for ids in (true_ids, given_ids))
    merits, index = np.zeros((len(merit), len(merit))), np.zeros((len(merit), len(merit)), np.int64)
    merits[rows, columns], index[rows, columns] = merit, np.arange(len(merit))
    return index[_best_matches(merits)]
