import pytest

from pointsight.errors import PointsightError
from pointsight.io.messages.types import IMAGE, LABEL_INFO, POINT_CLOUD
from pointsight.io.topics import choose_points

RESULTS = dict.fromkeys(["/truth/labels", "/perception/flow", "/front/obstacles"], POINT_CLOUD)
RESULTS["/front/label_info"] = LABEL_INFO
TWO = {"/left": POINT_CLOUD, "/right": POINT_CLOUD, "/image": IMAGE}


def test_truth_and_our_own_outputs_are_never_chosen():
    assert choose_points(RESULTS | {"/lidar/obstacles": POINT_CLOUD}) == "/lidar/obstacles"
    assert choose_points(RESULTS | {"/perception/points": POINT_CLOUD}) == "/perception/points"


def test_the_setting_chooses():
    assert choose_points(TWO, "right") == choose_points(TWO, "/right") == "/right"


@pytest.mark.parametrize(
    ("topics", "wanted", "cause"),
    [
        (TWO, "", "/left, /right.*`points`"),
        (TWO, "/lfet", "/lfet.*/left or /right"),
        (TWO, "/image", "is a sensor_msgs/msg/Image"),
        (RESULTS, "", "pointsight's results"),
        ({}, "", "no topics"),
        ({"/odom": "nav_msgs/msg/Odometry"}, "", r"/odom \(nav_msgs/Odometry\)"),
        ({"/livox/lidar": "livox_ros_driver2/msg/CustomMsg"}, "", "xfer_format to 0"),
        ({"/raw": "velodyne_msgs/msg/VelodyneScan"}, "", "/raw holds raw lidar packets.*driver"),
        ({"/camera/depth/image": IMAGE}, "", "only depth images, such as /camera/depth/image"),
        ({"/scan": "sensor_msgs/msg/LaserScan"}, "", "2D laser scan"),
    ],
)
def test_the_error_lists_the_topics_and_names_the_fix(topics, wanted, cause):
    with pytest.raises(PointsightError, match=cause):
        choose_points(topics, wanted)
