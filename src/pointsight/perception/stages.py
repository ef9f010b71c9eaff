"""What the pipeline asks of a preset's stages."""

import time
from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any, ClassVar

from pointsight.models.weights import Network
from pointsight.ops.threads import use_threads
from pointsight.perception.frame import Frame, Result
from pointsight.perception.pace import Turn
from pointsight.perception.settings import PipelineSettings


class Stopwatch:
    def __init__(self, turn: Turn | None = None) -> None:
        self.turn = turn or Turn()
        self.laps: dict[str, float] = {}  # milliseconds
        self._last = time.perf_counter()

    def lap(self, stage: str) -> None:
        began, self._last = self._last, time.perf_counter() - self.turn.waited
        self.laps[stage] = (self._last - began) * 1e3

    def share(self, settings: PipelineSettings) -> None:
        """From here until `turn.wait_for_last`, this frame touches nothing that another does."""
        use_threads(self.turn.share(settings.threads))


class Stages(ABC):
    """Built round a network that is on its device already."""

    NETWORK: ClassVar[type[Network]]
    HAS_MOTION: ClassVar[bool] = True
    label_names: tuple[str, ...]

    @abstractmethod
    def __init__(self, settings: PipelineSettings, network: Any, device: str) -> None: ...

    @abstractmethod
    def __call__(self, frame: Frame, settings: PipelineSettings, clock: Stopwatch) -> Result: ...

    @abstractmethod
    def made_up_frames(self) -> Iterator[Frame]:
        """A few small frames that reach every kernel."""

    def reset(self) -> None:  # noqa: B027
        """Forget earlier frames. Ids carry on."""
