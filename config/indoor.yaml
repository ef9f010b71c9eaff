# A depth camera in; labels, furniture, obstacles, flow, tracks and odometry out. docs/topics.md lists every setting.
/**:
  ros__parameters:
    stages: indoor
    weights: indoor
    min_range: 0.1
    max_range: 10.0
    label_memory: 1.0
    obstacles: true
    odometry: true
    flow: rigid
    tracks: true
    # Boxes that hide the robot from its own camera, each attached to a TF frame:
    # body:
    #   tray: {frame: base_link, centre: [0.3, 0.0, 0.7], size: [0.4, 0.5, 0.1]}
