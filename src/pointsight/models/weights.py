"""Networks on disk: one safetensors file with the tensors, the network's settings and a format version."""

from pathlib import Path
from typing import Any, ClassVar, TypeVar

import torch
from pydantic import BaseModel, ValidationError
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import nn

from pointsight.errors import PointsightError

FORMAT = "1"
SHIPPED = Path(__file__).parent.parent / "weights"


class Network(nn.Module):
    """A module that its settings rebuild."""

    KIND: ClassVar[str]
    SETTINGS: ClassVar[type[BaseModel]]

    def __init__(self, settings: Any) -> None:
        super().__init__()
        self.settings = settings


AnyNetwork = TypeVar("AnyNetwork", bound=Network)


def save_weights(network: Network, path: Path) -> None:
    """Matrices are stored as float16. The file is replaced whole or not at all."""
    tensors = {
        name: (value.half() if value.ndim > 1 else value).cpu().contiguous()
        for name, value in network.state_dict().items()
    }
    metadata = {"format": FORMAT, "kind": network.KIND, "settings": network.settings.model_dump_json()}
    partial = path.with_suffix(".partial")
    partial.write_bytes(save(tensors, metadata))
    partial.replace(path)


def find_weights(source: str | Path) -> Path:
    """The file that a shipped name or a path stands for."""
    shipped = {path.stem: path for path in sorted(SHIPPED.glob("*.safetensors"))}
    path = shipped.get(str(source), Path(source).expanduser())
    if not path.is_file():
        raise PointsightError(f"weights '{source}' are neither a file nor one of those shipped: {', '.join(shipped)}")
    return path


def load_weights(source: str | Path, kind: type[AnyNetwork]) -> AnyNetwork:
    """The network in a file, ready for inference on the CPU."""
    path = find_weights(source)
    try:
        with safe_open(path, "pt") as file:
            metadata, tensors = file.metadata() or {}, {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    except (SafetensorError, OSError) as error:
        raise PointsightError(f"{path} is not a readable safetensors file: {error}") from error
    if "kind" not in metadata:
        raise PointsightError(f"{path} was not written by pointsight; use the weights file of `pointsight train`")
    if metadata.get("format") != FORMAT:
        raise PointsightError(f"{path} has format {metadata.get('format')}, not {FORMAT}; upgrade pointsight")
    if metadata["kind"] != kind.KIND:
        raise PointsightError(f"{path} holds a {metadata['kind']} network, where a {kind.KIND} network is needed")
    if not all(torch.isfinite(value).all() for value in tensors.values()):
        raise PointsightError(f"{path} holds weights that are not finite")
    try:
        network = kind(kind.SETTINGS.model_validate_json(metadata.get("settings", "")))
        network.load_state_dict(tensors)
    except (ValidationError, RuntimeError) as error:
        raise PointsightError(f"{path} does not fit its own settings: {error}") from error
    return network.eval()
