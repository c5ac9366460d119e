# Makes the shipped `kitti` weights (docs/training.md).
model:
  classes: [Car, Pedestrian, Cyclist, Truck]
  aliases: {Van: Car, Tram: Truck, bus: Truck, person: Pedestrian}
  pixels: 276480  # 960 x 288 for a KITTI camera
  foveate: true
  box3d: true
  saliency: true
  backbone:  # the channels that the rest can best stand in for are pruned
    narrow: {conv_stem: 16, blocks.1.0: 64, blocks.2.0: 160, blocks.2.5: 256, blocks.3.0: 320, blocks.3.1: 320,
             blocks.3.2: 320, blocks.3.3: 256, blocks.3.4: 256, blocks.3.5: 256}
start_from: kitti@796ea93
sources:
  - {format: kitti, path: kitti, split: train, weight: 0.38, zoom: [0.55, 1.1]}
  - {format: yolo, path: Cityscapes, split: train, weight: 0.33, zoom: [0.6, 1.25]}
  - {format: voc-street, path: VOCdevkit/VOC2007, split: fit, weight: 0.14, zoom: [0.2, 0.9]}
  - {format: voc-street, path: DAWN, split: fit, weight: 0.11}
  - {format: voc-street, path: CamVid, split: train, weight: 0.02, zoom: [0.9, 1.8]}  # model-labelled
  - {format: visdrone, path: VisDrone2019-DET-val, split: fit, weight: 0.02, zoom: [0.7, 1.3]}
class_weights: {Car: 1.2, Pedestrian: 1.1, Cyclist: 0.7, Truck: 0.65}
distractors: {Bike: 0.15, Bottle: 0.04}
ignore: [DontCare, Person_sitting, Misc, people, bicycle, motor, tricycle, awning-tricycle]
optimizer: muon
backbone_rate: 0.5
cache_images: true  # 13 GB
stages:
  - name: stills
    steps: 13000
    batch: 16
    crop_hw: [160, 256]
    learning_rate: 1.8e-3
    centred: 0.8
    false_alarms: 0.15
    pastes: 2
    posts: 0.15
    occluded: 0.06
    dappled: 0.15
    weathered: 0.22
    foveated: 0.6
    large_crops: 0.125
    frozen: &stem [backbone.encoder.conv_stem, backbone.encoder.bn1, backbone.encoder.blocks.0]
  - steps: 2000  # streams, in crops that are nearer to whole frames, and more of KITTI's true motion and whole boxes
    sources:
      - {format: kitti, path: kitti, split: train, weight: 0.58, zoom: [0.6, 1.1]}
      - {format: yolo, path: Cityscapes, split: train, weight: 0.19, zoom: [0.6, 1.25]}
      - {format: voc-street, path: VOCdevkit/VOC2007, split: fit, weight: 0.11, zoom: [0.2, 0.9]}
      - {format: voc-street, path: DAWN, split: fit, weight: 0.12}
    batch: 6
    crop_hw: [256, 448]
    learning_rate: 3.0e-4
    centred: 0.7
    false_alarms: 0.2
    posts: 0.6
    stream_frames: 3
    covered: 0.08
    pastes: 2
    weathered: 0.15
    foveated: 0.75
    large_crops: 0.125
    batch_statistics: false
    frozen: *stem
  - thresholds: [{format: kitti, path: kitti, split: tune}]
