"""A tabletop node that plans only when it is asked."""

import pytest

pytest.importorskip("rclpy")

from sensor_msgs.msg import PointCloud2
from std_srvs.srv import Trigger

from pointsight.io.messages.points import encode_cloud
from pointsight.io.messages.types import DETECTIONS, DIAGNOSTICS, POSES, header, serialize, stamp_of
from pointsight.perception.tabletop.warm_up import made_up_table
from pointsight.ros.interfaces import reliable
from pointsight.runtime.health import OK


def test_a_call_is_answered_by_a_frame_taken_after_it(probe):
    for topic, kind in {
        "/diagnostics": DIAGNOSTICS,
        "/perception/grasps": DETECTIONS,
        "/perception/grasp_poses": POSES,
    }.items():
        probe.listen(topic, kind)
    process = probe.start_node("preset:=tabletop", "continuous:=false", "grasp_weights:=antipodal")
    camera, clock = probe.node.create_publisher(PointCloud2, "/perception/points", reliable(5)), probe.node.get_clock()
    probe.until(camera.get_subscription_count, 180)
    topics = {name for name, _ in probe.node.get_publisher_names_and_types_by_node("pointsight", "/perception")}
    outputs = {name.removeprefix("/perception/") for name in topics if name.count("/") == 2}
    assert outputs == {"grasps", "grasp_poses", "detections", "labels", "label_info", "markers"}

    reply = probe.call(Trigger, "/perception/plan_grasps")
    assert not reply.success and "no cloud on /perception/points" in reply.message

    table, reports = made_up_table(), probe.heard["/diagnostics"]

    def shoot():  # each frame takes 0.3 s to arrive
        camera.publish(bytes(serialize(encode_cloud(header(clock.now().nanoseconds - 3 * 10**8, "camera"), table))))

    timer = probe.node.create_timer(0.1, shoot)
    probe.until(lambda: reports[-1].status[0].level == OK and "plan_grasps" in reports[-1].status[0].message)
    assert not probe.heard["/perception/grasps"]
    called = clock.now().nanoseconds
    reply = probe.call(Trigger, "/perception/plan_grasps")
    (grasps,), (poses,) = (probe.until(lambda t=t: probe.heard[f"/perception/{t}"]) for t in ("grasps", "grasp_poses"))
    assert reply.success and int(reply.message.replace(".", "")) == stamp_of(grasps) == stamp_of(poses) > called
    assert poses.poses and poses.poses == [grasp.bbox.center for grasp in grasps.detections]
    timer.cancel()
    status, log = probe.interrupt(process)
    assert status == 0 and "Traceback" not in log, log
