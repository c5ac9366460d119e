# The last run towards the shipped `kitti-fast` weights: streams, at this preset's scale (docs/training.md).
model:
  pixels: 122880  # 640 x 192 for a KITTI camera
start_from: runs/kitti-pruned/weights.safetensors
sources:
  - {format: kitti, path: kitti, split: train, weight: 0.66, zoom: [0.38, 0.7]}
  - {format: voc-street, path: VOCdevkit/VOC2007, split: fit, weight: 0.34, zoom: [0.12, 0.7]}
class_weights: {Car: 1.1, Pedestrian: 1.1, Cyclist: 0.8}
distractors: {Bike: 0.25, Bottle: 0.25}
precision: bf16  # use fp32 on a CPU without AVX-512 BF16, where bf16 is eight times slower
cache_images: true  # 7 GB
stages:
  - steps: 4000
    batch: 14
    crop_hw: [192, 320]
    learning_rate: 9.0e-4
    centred: 0.65
    stream_frames: 4
    pastes: 3
    false_alarms: 0.2
    occluded: 0.1
    dappled: 0.1
    frozen: [backbone.encoder.conv_stem, backbone.encoder.bn1, backbone.encoder.blocks.0]
