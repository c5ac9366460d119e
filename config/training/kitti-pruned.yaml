# The first run towards the shipped `kitti-fast` weights: prunes `kitti`, and trains it on stills (docs/training.md).
model:
  backbone:
    narrow: {conv_stem: 16, blocks.1.0: 64, blocks.2.0: 128, blocks.2.1: 128, blocks.2.2: 128, blocks.2.3: 128,
             blocks.2.4: 128, blocks.2.5: 192, blocks.3.0: 256, blocks.3.1: 160, blocks.3.2: 160, blocks.3.3: 128,
             blocks.3.4: 128, blocks.3.5: 128}
start_from: kitti
sources:
  - {format: kitti, path: kitti, split: train, weight: 0.66, zoom: [0.48, 1.25]}
  - {format: voc-street, path: VOCdevkit/VOC2007, split: fit, weight: 0.34, zoom: [0.17, 0.8]}
class_weights: {Car: 1.0, Pedestrian: 1.1, Cyclist: 0.8}
distractors: {Bike: 0.25, Bottle: 0.25}
precision: bf16  # use fp32 on a CPU without AVX-512 BF16, where bf16 is eight times slower
cache_images: true  # 7 GB
stages:
  - steps: 1000
    batch: 20
    crop_hw: [160, 224]
    learning_rate: 3.0e-3
    centred: 0.75
    pastes: 2
    occluded: 0.25
    dappled: 0.5
  - steps: 7000
    batch: 16
    crop_hw: [192, 288]
    learning_rate: 2.5e-3
    centred: 0.75
    pastes: 3
    occluded: 0.25
    dappled: 0.5
    frozen: &stem [backbone.encoder.conv_stem, backbone.encoder.bn1, backbone.encoder.blocks.0]
  - steps: 6000
    batch: 16
    crop_hw: [192, 288]
    learning_rate: 1.3e-3
    centred: 0.8
    pastes: 3
    false_alarms: 0.25
    occluded: 0.08
    dappled: 0.1
    frozen: *stem
