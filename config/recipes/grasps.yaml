# The grasp scorer: pointsight train grasps --data FOLDER_THAT_HOLDS_YCB
# Sized for one CPU core. On a GPU, raise episodes, steps, batch and workers.
task: grasps
meshes: ycb
guide: grasps
episodes: 2000
held_back: 60
steps: 4000
batch: 256
learning_rate: 0.004
weight_decay: 0.05
threads: 1
validate_every: 2000
