# Makes the shipped `kitti-large` weights (docs/training.md).
model:
  pixels: 479232  # 1248 x 384 for a KITTI camera
  second_opinion: true
start_from: kitti@57839d9
stages:
  - thresholds: [{format: kitti, path: kitti, split: tune-quarter}]
