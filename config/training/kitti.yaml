# The last run towards the shipped `kitti` weights: streams, with a larger share of VOC (docs/training.md).
model:
  pixels: 276480  # 960 x 288 for a KITTI camera
start_from: runs/kitti-long/weights.safetensors
sources:
  - {format: kitti, path: kitti, split: train, weight: 0.65, zoom: [0.5, 1.1]}
  - {format: voc-street, path: VOCdevkit/VOC2007, split: fit, weight: 0.35, zoom: [0.15, 0.8]}
class_weights: {Car: 1.2, Pedestrian: 1.1, Cyclist: 0.7}
precision: bf16  # use fp32 on a CPU without AVX-512 BF16, where bf16 is eight times slower
cache_images: true  # 7 GB
stages:
  - steps: 1500
    batch: 10
    crop_hw: [256, 448]
    learning_rate: 8.0e-4
    centred: 0.6
    stream_frames: 5
    pastes: 3
    frozen: [backbone.encoder.conv_stem, backbone.encoder.bn1, backbone.encoder.blocks.0]
