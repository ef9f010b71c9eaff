<?xml version="1.0"?>
<?xml-model href="http://download.ros.org/schema/package_format3.xsd" schematypens="http://www.w3.org/2001/XMLSchema"?>
<package format="3">
  <name>pointsight</name>
  <version>0.3.0</version>
  <description>
    Real-time 3D perception on two CPU cores: boxes, point labels, obstacles, scene flow, tracks, odometry and grasps
    from lidar and depth cameras.

    The code is Apache-2.0. Every preset's default weights are trained partly on data that is CC BY-NC-SA or for
    research only, and are not for commercial use. The `street_sim` weights are trained on simulation alone. Each
    model card names its data.
  </description>
  <maintainer email="maintainers@example.com">The pointsight project</maintainer>
  <license file="LICENSE">Apache-2.0</license>
  <license>CC-BY-NC-SA-4.0</license> <!-- weights trained on real data -->

  <!-- pip installs the Python libraries in setup.py: they are newer than a distribution's, and torch is the robot's own. -->
  <exec_depend>python3-pip</exec_depend>
  <exec_depend>python3-venv</exec_depend>

  <exec_depend>ament_index_python</exec_depend>
  <exec_depend>diagnostic_msgs</exec_depend>
  <exec_depend>geometry_msgs</exec_depend>
  <exec_depend>launch</exec_depend>
  <exec_depend>launch_ros</exec_depend>
  <exec_depend>nav_msgs</exec_depend>
  <exec_depend>rcl_interfaces</exec_depend>
  <exec_depend>rclpy</exec_depend>
  <exec_depend>ros2launch</exec_depend>
  <exec_depend>rosgraph_msgs</exec_depend>
  <exec_depend>sensor_msgs</exec_depend>
  <exec_depend>std_srvs</exec_depend>
  <exec_depend>tf2_msgs</exec_depend>
  <exec_depend>vision_msgs</exec_depend>
  <exec_depend>visualization_msgs</exec_depend>

  <test_depend>lifecycle_msgs</test_depend>
  <test_depend>python3-pytest</test_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
