# The NODE-ConvGRU paper's full model: its second stage, after rmf-ssd.yaml (docs/papers.md). For a GPU.
model:
  fpn_up: true
  temporal: node-convgru
  cbam: true
start_from: runs/rmf-ssd/weights.safetensors
sources:
  - {format: kitti, path: kitti, split: train, zoom: [0.85, 1.2]}
optimizer: sgd
backbone_rate: 1
weight_decay: 1.0e-4
stages:
  - steps: 55680  # 300 epochs
    halving_steps: 11136  # 60 epochs
    batch: 20
    crop_hw: [384, 1248]
    learning_rate: 0.01
    centred: 0
    clip_frames: 4
