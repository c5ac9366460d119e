# Makes the shipped `kitti-fast` weights (docs/training.md).
model:
  classes: [Car, Pedestrian, Cyclist, Truck]
  aliases: {Van: Car, Tram: Truck, bus: Truck, person: Pedestrian}
  pixels: 122880  # 640 x 192 for a KITTI camera
  foveate: true
  box3d: true
  saliency: true
start_from: kitti-fast@0d097d0
sources:
  - {format: kitti, path: kitti, split: train, weight: 0.58, zoom: [0.42, 0.7]}
  - {format: voc-street, path: VOCdevkit/VOC2007, split: fit, weight: 0.21, zoom: [0.15, 0.65]}
  - {format: voc-street, path: DAWN, split: fit, weight: 0.13}
  - {format: voc-street, path: CamVid, split: train, weight: 0.08, zoom: [0.65, 1.3]}  # model-labelled
class_weights: {Car: 1.3, Pedestrian: 1.1, Cyclist: 0.8, Truck: 0.5}
distractors: {Bike: 0.15, Bottle: 0.08}
ignore: [DontCare, Person_sitting, Misc]
optimizer: muon
backbone_rate: 0.4
cache_images: true  # 10 GB
stages:
  - steps: 5000
    batch: 16
    crop_hw: [128, 224]
    learning_rate: 1.2e-3
    centred: 0.72
    pastes: 2
    posts: 0.2
    false_alarms: 0.15
    occluded: 0.06
    dappled: 0.15
    weathered: 0.15
    foveated: 0.7
    large_crops: 0.125
    frozen: &stem [backbone.encoder.conv_stem, backbone.encoder.bn1, backbone.encoder.blocks.0]
  - steps: 1500  # streams, in crops that are nearer to whole frames
    batch: 8
    crop_hw: [192, 352]
    learning_rate: 3.0e-4
    centred: 0.7
    pastes: 2
    posts: 0.4
    false_alarms: 0.2
    stream_frames: 3
    covered: 0.08
    weathered: 0.12
    foveated: 0.75
    large_crops: 0.125
    batch_statistics: false
    frozen: *stem
  - thresholds: [{format: kitti, path: kitti, split: tune}]
