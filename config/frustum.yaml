# Lidar or depth, CameraInfo, and 2D detections or images in; boxes, labels and tracks out. See docs/frustum.md.
/**:
  ros__parameters:
    stages: frustum
    weights: frustum
    min_score: 0.3
    tracks: true
    # For a detector that numbers its classes:
    # classes: 0=person, 1=bicycle, 2=car, 3=motorcycle, 5=bus, 7=truck
