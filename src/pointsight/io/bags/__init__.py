"""The files of bags: MCAP, SQLite and ROS 1. Each gives what is readable, and says what is not."""
