# Lidar in; boxes, labels, obstacles, flow, tracks and odometry out. docs/topics.md lists every setting.
/**:
  ros__parameters:
    weights: street
    obstacles: true
    odometry: true
    flow: rigid
    tracks: true
    # Boxes that hide the robot from its own sensor, each attached to a TF frame:
    # body:
    #   mast: {frame: base_link, centre: [-0.2, 0.0, 0.9], size: [0.1, 0.1, 1.8]}
