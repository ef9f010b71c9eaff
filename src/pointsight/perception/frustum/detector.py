"""A 2D detector from the Hugging Face hub, or from a folder in its format."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image

from pointsight.errors import PointsightError, needs_extra
from pointsight.geometry.arrays import Ints
from pointsight.geometry.sightings import Found
from pointsight.ops.sparse.engines import pick_device

with needs_extra("finding objects in images", "detector"):
    import transformers

LEAST_SCORE = 0.3
# The DETR family asks timm for its ResNet, and timm needs torchvision. transformers has the same one by other names.
TIMM_NAMES = {
    r"model\.conv1\.": "model.embedder.embedder.convolution.",
    r"model\.bn1\.": "model.embedder.embedder.normalization.",
    **{
        rf"model\.layer{stage + 1}\.(\d+)\.{theirs}\.": rf"model.encoder.stages.{stage}.layers.\1.{ours}."
        for stage in range(4)
        for theirs, ours in (
            *((f"conv{layer + 1}", f"layer.{layer}.convolution") for layer in range(3)),
            *((f"bn{layer + 1}", f"layer.{layer}.normalization") for layer in range(3)),
            (r"downsample\.0", "shortcut.convolution"),
            (r"downsample\.1", "shortcut.normalization"),
        )
    },
}
RESNETS = {"resnet50": [3, 4, 6, 3], "resnet101": [3, 4, 23, 3]}


class ImageDetector:
    """Any model that `AutoModelForObjectDetection` loads from safetensors. No code of the model's own is run."""

    def __init__(self, source: str, device: str = "cpu") -> None:
        self.device = pick_device(device)
        transformers.utils.logging.disable_progress_bar()
        transformers.utils.logging.set_verbosity_error()  # the one warning that matters, missing weights, is raised
        folder = Path(source).expanduser()
        try:
            self._processor, model = _load(str(folder) if folder.is_dir() else source)
        except Exception as error:  # the hub, the disk and each architecture have errors of their own
            cause = " ".join(str(error).split())[:300]
            raise PointsightError(
                f"cannot load the 2D detector '{source}': {cause} Set `detector` to a folder that holds a model, or to "
                "another hub id, such as facebook/detr-resnet-50"
            ) from error
        self._model = model.to(self.device, memory_format=torch.channels_last).eval()

    @torch.inference_mode()
    def __call__(self, rgb: Ints) -> Found:
        """What an image (H, W, 3) of uint8 shows."""
        outputs = self._model(**self._processor(images=Image.fromarray(rgb), return_tensors="pt").to(self.device))
        (found,) = self._processor.post_process_object_detection(outputs, LEAST_SCORE, [rgb.shape[:2]])
        names = np.array([self._model.config.id2label[label] for label in found["labels"].tolist()], np.str_)
        return found["boxes"].cpu().double().numpy(), names, found["scores"].cpu().double().numpy()


def _load(source: str) -> tuple[Any, Any]:
    config, renaming = transformers.AutoConfig.from_pretrained(source, trust_remote_code=False), None
    depths = RESNETS.get(getattr(getattr(config, "backbone_config", None), "backbone", ""))
    if config.model_type == "detr" and depths and not config.dilation:
        config.backbone_config = transformers.AutoConfig.for_model("resnet", depths=depths, out_indices=[1, 2, 3, 4])
        renaming = TIMM_NAMES
    model, report = transformers.AutoModelForObjectDetection.from_pretrained(
        source,
        config=config,
        key_mapping=renaming,
        dtype=torch.float32,
        use_safetensors=True,
        trust_remote_code=False,
        output_loading_info=True,
    )
    if missing := sorted(report["missing_keys"]):
        raise ValueError(f"it has no weights for {missing[0]} and {len(missing) - 1} more.")
    return transformers.AutoImageProcessor.from_pretrained(source, trust_remote_code=False), model
