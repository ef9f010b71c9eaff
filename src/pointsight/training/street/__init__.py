"""Training the voting network on lidar sweeps with boxes, point labels or both."""
