"""The ROS 2 front. Nothing else imports rclpy."""
