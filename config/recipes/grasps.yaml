# The grasp scorer: pointsight train grasps --data FOLDER_THAT_HOLDS_YCB
task: grasps
meshes: ycb
guide: grasps
episodes: 3200
held_back: 100
steps: 14646
batch: 512
replayed: 2
memory: 200000
learning_rate: 0.004
weight_decay: 0.05
threads: 1
validate_every: 5000
