# The recipe of the shipped `kitti-fast` weights: `kitti`, tuned to smaller objects.
model:
  pixels: 122880  # 640 x 192 for a KITTI camera
  score_threshold: 0.3
start_from: kitti
sources:
  - {format: kitti, path: kitti, split: train, weight: 0.72, zoom: [0.38, 0.7]}
  - {format: voc-street, path: VOCdevkit/VOC2007, split: fit, weight: 0.28, zoom: [0.12, 0.6]}
class_weights: {Car: 1.2, Pedestrian: 1.1, Cyclist: 0.7}
frozen: [backbone.encoder.conv_stem, backbone.encoder.bn1, backbone.encoder.blocks.0]
precision: bf16  # use fp32 on a CPU without AVX-512 BF16, where bf16 is eight times slower
cache_images: true  # 7 GB
stages:
  - {steps: 2200, batch: 14, crop_hw: [192, 320], learning_rate: 8.0e-4, centred: 0.65, stream_frames: 5, pastes: 3}
