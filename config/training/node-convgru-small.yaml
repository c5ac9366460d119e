# node-convgru.yaml for a CPU: the second stage, after rmf-ssd-small.yaml (docs/papers.md).
model:
  temporal: node-convgru
  cbam: true
start_from: runs/rmf-ssd-small/weights.safetensors
sources:
  - {format: kitti, path: kitti, split: train, zoom: [0.75, 1.25]}
class_weights: {Car: 1.2, Pedestrian: 1.0, Cyclist: 0.8}
precision: bf16  # use fp32 on a CPU without AVX-512 BF16, where bf16 is eight times slower
cache_images: true  # 5 GB
backbone_rate: 0.6
stages:
  - steps: 1000
    batch: 4
    crop_hw: [192, 320]
    learning_rate: 4.0e-4
    centred: 0.65
    clip_frames: 4
    frozen: &stem [backbone.encoder.conv_stem, backbone.encoder.bn1, backbone.encoder.blocks.0]
  - steps: 3000  # not in the paper: a state that has only seen clips decays on a long stream
    batch: 12
    crop_hw: [192, 320]
    learning_rate: 5.0e-4
    centred: 0.65
    stream_frames: 12
    frozen: *stem
