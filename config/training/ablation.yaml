# The short, small recipe that benchmarks/ablation.py gives to every variant of the network.
model:
  pixels: 122880  # 640 x 192 for a KITTI camera
sources:
  - {format: kitti, path: kitti, split: train, zoom: [0.4, 0.7]}
class_weights: {Car: 1.2, Pedestrian: 1.0, Cyclist: 0.8}
precision: bf16  # use fp32 on a CPU without AVX-512 BF16, where bf16 is eight times slower
stages:
  - steps: 1000
    batch: 16
    crop_hw: [128, 224]
    learning_rate: 4.0e-3
    centred: 0.75
    pastes: 2
    frozen: &stem [backbone.encoder.conv_stem, backbone.encoder.bn1, backbone.encoder.blocks.0]
  - steps: 700
    batch: 10
    crop_hw: [160, 288]
    learning_rate: 1.5e-3
    centred: 0.65
    stream_frames: 6
    pastes: 2
    frozen: *stem
