import sys
from pathlib import Path

import numpy as np

from pointsight.io.messages.types import DETECTIONS_2D, IMAGE, build, frame_of, header, serialize, stamp_of

SCRIPT = Path(__file__).parents[2] / "scripts" / "detector_node"


def image(stamp, encoding="rgb8"):
    shape = {"height": 48, "width": 64, "step": 192, "data": np.zeros(48 * 192, np.uint8)}
    return bytes(serialize(build(IMAGE, header=header(stamp, "eye"), encoding=encoding, **shape)))


def test_images_that_come_while_it_is_busy_give_way_to_the_newest(probe, tiny_detector):
    from pointsight.ros.interfaces import message_class, reliable

    arguments = ["-p", f"detector:={tiny_detector}", "-p", "device:=cpu", "-p", "image:=/eye/image"]
    process = probe.start(sys.executable, SCRIPT, "--ros-args", "-r", "__ns:=/seeing", *arguments)
    camera = probe.node.create_publisher(message_class(IMAGE), "/eye/image", reliable(50))
    probe.listen("/seeing/detections_2d", DETECTIONS_2D)
    probe.until(lambda: camera.get_subscription_count() and probe.node.count_publishers("/seeing/detections_2d"))

    def logged(text):
        return text in probe.logs[process].read_text()

    probe.until(lambda: camera.publish(image(1, "no such encoding")) or logged("no such encoding"))
    camera.publish(image(2))
    probe.until(lambda: logged("loading"))
    for stamp in range(3, 30):
        camera.publish(image(stamp))
    heard = probe.heard["/seeing/detections_2d"]
    probe.until(lambda: len(heard) == 2, 180)
    assert [(stamp_of(each), frame_of(each)) for each in heard] == [(2, "eye"), (29, "eye")]
    assert heard[0].detections[0].results[0].hypothesis.class_id in ("car", "person")
    status, log = probe.interrupt(process)
    assert status == 0, log
