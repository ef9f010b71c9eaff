"""A result's 3D boxes, drawn on the image of one frame.

python benchmarks/frustum_picture.py BAG RESULT PICTURE [--frame 0] [--min-score 0.7]
"""

from itertools import islice
from pathlib import Path

import typer
from PIL import Image, ImageDraw

from pointsight.geometry.boxes import EDGES
from pointsight.io.messages.detections import decode_detections
from pointsight.io.messages.images import decode_image
from pointsight.io.messages.types import stamp_of
from pointsight.io.palette import palette
from pointsight.io.recording import open_recording
from pointsight.io.truth import read_scans


def main(bag: Path, result: Path, picture: Path, frame: int = 0, min_score: float = 0.7) -> None:
    """BAG is one that `pointsight convert` wrote."""
    with open_recording(result) as recording:
        answer = next(islice(recording.messages(["/perception/detections"]), frame, None)).decode()
    with open_recording(bag) as recording:
        camera = next(scan.camera for scan in read_scans(recording) if scan.stamp == stamp_of(answer))
        images = (message.decode() for message in recording.messages(["/image/compressed"]))
        image = Image.fromarray(decode_image(min(images, key=lambda each: abs(stamp_of(each) - stamp_of(answer)))))

    boxes, pen = decode_detections(answer), ImageDraw.Draw(image)
    boxes = boxes[boxes.score >= min_score]
    for row, (pixels, depth, colour) in enumerate(
        zip(*camera.project(boxes.corners), palette(boxes.name), strict=True)
    ):
        for ends in EDGES[(depth[EDGES] > 0).all(1)]:
            pen.line(pixels[ends].ravel().tolist(), tuple(colour), 2)
        caption = f"{boxes.name[row]} {depth.mean():.0f} m"
        pen.text((pixels.min(0) - (0, 13)).tolist(), caption, "white", stroke_width=1, stroke_fill="black")
    with picture.open("xb") as file:
        image.save(file, quality=85)


if __name__ == "__main__":
    typer.run(main)
