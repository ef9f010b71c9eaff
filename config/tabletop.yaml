# One depth frame of unknown objects in; their labels, boxes and ranked grasps out. docs/topics.md lists every setting.
/**:
  ros__parameters:
    stages: tabletop
    weights: tabletop
    min_score: 0.5
    min_range: 0.1
    max_range: 3.0
    gripper: panda
    # The frame of the outputs, and of the box that grasps must lie in:
    # target_frame: panda_link0
    # workspace: [0.2, -0.5, 0.0, 0.8, 0.5, 0.5]
    # Boxes that hide the robot from its own camera, each attached to a TF frame:
    # body:
    #   hand: {frame: panda_hand, centre: [0.0, 0.0, 0.05], size: [0.08, 0.22, 0.14]}
