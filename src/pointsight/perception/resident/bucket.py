"""The fixed sizes that a CUDA graph is captured with."""

from __future__ import annotations

from dataclasses import dataclass

from pointsight.perception.detect import MAX_OBJECTS

SMALLEST = 16
ROOM = 1.25  # how much larger than the frame that outgrew it a size becomes


@dataclass(frozen=True)
class Bucket:
    points: int
    voxels: tuple[int, ...]  # at each level of the U-Net
    voters: int
    rounds: int  # of clustering
    proposals: int

    @classmethod
    def usual(cls, points: int, levels: int) -> Bucket:
        """What a street sweep of this many points tends to need."""
        voxels = [_round_up(min(points, 130 * points**0.5) / 2**level) for level in range(levels)]
        return cls(_round_up(points), tuple(voxels), _round_up(voxels[0] / 12), 16, min(_round_up(points / 16), 192))

    def holding(self, needs: Bucket) -> Bucket:
        """This bucket if it is large enough, or else one that is, with room to spare."""
        voxels = tuple(map(_grown, self.voxels, needs.voxels))
        if voxels != self.voxels:  # what was counted after they overflowed means nothing
            return Bucket(self.points, voxels, self.voters, self.rounds, self.proposals)
        voters = min(_grown(self.voters, needs.voters), voxels[0])
        rounds = self.rounds if needs.rounds <= self.rounds else 2 * self.rounds
        proposals = _grown(self.proposals, min(needs.proposals, MAX_OBJECTS))
        return Bucket(self.points, voxels, voters, rounds, min(proposals, _round_up(MAX_OBJECTS)))


def _grown(size: int, needed: int) -> int:
    return size if needed <= size else _round_up(ROOM * needed)


def _round_up(count: float) -> int:
    """To one of 16, 32, 48, 64, 96, 128, 192…; Triton would compile again for a size that 16 does not divide."""
    size = SMALLEST
    while size < count:
        size *= 2
    return size * 3 // 4 if size >= 4 * SMALLEST and size * 3 // 4 >= count else size
