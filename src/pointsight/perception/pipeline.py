"""One front for every preset. What happens to a frame is the `__call__` of its stages, in the files imported below."""

from contextlib import nullcontext
from typing import Any

from pointsight.models.weights import load_weights
from pointsight.ops.device import device_name, memory_guard
from pointsight.ops.memory import keep_freed_memory
from pointsight.ops.sparse.engines import pick_device
from pointsight.ops.threads import use_threads
from pointsight.perception.frame import Frame, Result
from pointsight.perception.pace import Turn
from pointsight.perception.second_compiler import second_compiler
from pointsight.perception.settings import PipelineSettings
from pointsight.perception.stages import Stages, Stopwatch


class Pipeline:
    """Answers one sensor's frames, in order. `settings` may be replaced between frames to change a threshold."""

    def __init__(self, settings: PipelineSettings | None = None, network: Any = None) -> None:
        self.settings = settings = settings or PipelineSettings()
        kind = _stages(settings.stages)
        self._device = pick_device(settings.device)
        self.device, self.device_name = str(self._device), device_name(self._device)
        self.network: Any = (network or load_weights(settings.weights, kind.NETWORK)).to(self.device)
        self.stages = kind(settings, self.network, self.device)
        self.label_names = self.stages.label_names
        keep_freed_memory()

    def __call__(self, frame: Frame, turn: Turn | None = None) -> Result:
        use_threads(self.settings.threads)
        with memory_guard(self._device):
            return self.stages(frame, self.settings, Stopwatch(turn))

    def reset(self) -> None:
        """Forget earlier frames. Ids carry on."""
        self.stages.reset()

    def warm_up(self) -> None:
        """Compile or load every kernel, so that the first real frame is as quick as the rest."""
        spare = Pipeline(self.settings, self.network)
        with second_compiler() if self.settings.threads > 1 and self.stages.HAS_MOTION else nullcontext():
            for frame in self.stages.made_up_frames():
                spare(frame)


def _stages(name: str) -> type[Stages]:
    """Only those in use are imported, which keeps a start short."""
    if name == "frustum":
        from pointsight.perception.frustum.stages import FrustumStages

        return FrustumStages
    if name == "indoor":
        from pointsight.perception.indoor.stages import IndoorStages

        return IndoorStages
    if name == "tabletop":
        from pointsight.perception.tabletop.stages import TabletopStages

        return TabletopStages
    from pointsight.perception.street import StreetStages

    return StreetStages
