"""ROS messages to and from geometry. A message is a rosbags object; decoders take rclpy's too."""
