# The `street` weights. Paths are relative to --data; docs/training.md describes the data.
task: street
weights: street_sim
steps: 12000
learning_rate: 0.005
insert: 0.3
data:
  - {path: kitti_object, split: train, share: 25, paste: true}
  - {path: kitti_tracking, split: "0000,0012", share: 7, paste: true}
  - {path: semantickitti, split: train, share: 28, paste: true}
  - {path: boxes_other_lidars/lyft_train, share: 4}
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
  - {simulate: 700, sensor: hdl64, share: 14}
  - {simulate: 800, share: 18}
validation:
  kitti: {path: kitti_object, split: val}
  semantickitti: {path: semantickitti, split: "08"}
