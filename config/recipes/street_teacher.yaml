# The first half of the `street` weights' training, which leans towards point labels. See street.yaml.
task: street
weights: street_sim
steps: 3600
learning_rate: 0.005
freeze_norms: 0.1
batch_voxels: 26000
threads: 1
insert: 0.25
data:
  - {path: kitti_object, split: train, share: 21, paste: true}
  - {path: kitti_tracking, split: "0000,0012", share: 6, paste: true}
  - {path: semantickitti, split: train, share: 38, paste: true}
  - {path: boxes_other_lidars/lyft_train, share: 3}
  - path: labels_32beam/nuscenes_train
    share: 4
    names: {building: [building, fence, pole, other], vegetation: [vegetation, terrain]}
  - path: labels_32beam/ika_machine_labelled  # a camera network's labels bleed past small things, so those are left out
    share: 2
    names:
      building: [building, fence, pole, other]
      vegetation: [vegetation, terrain, fence]
      sidewalk: [sidewalk, terrain]
      pole: []
      person: []
      two-wheeler: []
      car: []
      truck: []
      bus: []
  - {simulate: 700, sensor: hdl64, share: 15}
  - {simulate: 800, share: 11}
validation:
  kitti: {path: kitti_object, split: val}
  semantickitti: {path: semantickitti, split: "08"}
