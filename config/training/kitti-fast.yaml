# Makes the shipped `kitti-fast` weights (docs/training.md).
model:
  classes: [Car, Pedestrian, Cyclist, Truck]
  aliases: {Van: Car, Tram: Truck, bus: Truck, person: Pedestrian}
  pixels: 122880  # 640 x 192 for a KITTI camera
  foveate: true
  box3d: true
  saliency: true
  backbone:  # the channels that the rest can best stand in for are pruned
    narrow: {conv_stem: 16, blocks.1.0: 32, blocks.2.0: 96, blocks.2.1: 80, blocks.2.2: 80, blocks.2.3: 80,
             blocks.2.4: 80, blocks.2.5: 128, blocks.3.0: 160, blocks.3.1: 128, blocks.3.2: 128, blocks.3.3: 128,
             blocks.3.4: 128, blocks.3.5: 128}
start_from: kitti-fast@796ea93
sources:
  - {format: kitti, path: kitti, split: train, weight: 0.48, zoom: [0.42, 0.72]}
  - {format: yolo, path: Cityscapes, split: train, weight: 0.3, zoom: [0.5, 1.0]}
  - {format: voc-street, path: VOCdevkit/VOC2007, split: fit, weight: 0.12, zoom: [0.15, 0.65]}
  - {format: voc-street, path: DAWN, split: fit, weight: 0.1}
class_weights: {Car: 1.3, Pedestrian: 1.1, Cyclist: 0.8, Truck: 0.5}
distractors: {Bike: 0.15, Bottle: 0.04}
ignore: [DontCare, Person_sitting, Misc]
optimizer: muon
backbone_rate: 0.6
cache_images: true  # 9 GB
stages:
  - steps: 7000
    batch: 16
    crop_hw: [128, 224]
    learning_rate: 1.6e-3
    centred: 0.8
    pastes: 2
    posts: 0.12
    false_alarms: 0.15
    occluded: 0.06
    dappled: 0.15
    weathered: 0.15
    foveated: 0.7
    large_crops: 0.125
    frozen: &stem [backbone.encoder.conv_stem, backbone.encoder.bn1, backbone.encoder.blocks.0]
  - steps: 1400  # streams, in crops that are nearer to whole frames
    batch: 8
    crop_hw: [192, 352]
    learning_rate: 3.0e-4
    centred: 0.7
    pastes: 2
    posts: 0.25
    false_alarms: 0.2
    stream_frames: 3
    covered: 0.08
    weathered: 0.12
    foveated: 0.75
    large_crops: 0.125
    batch_statistics: false
    frozen: *stem
  - thresholds: [{format: kitti, path: kitti, split: tune}]
