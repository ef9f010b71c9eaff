# The grasp scorer: pointsight train grasps --data FOLDER_THAT_HOLDS_YCB
task: grasps
meshes: ycb
steps: 8000
learning_rate: 0.004
weight_decay: 0.05
threads: 1
validate_every: 4000
