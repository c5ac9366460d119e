# rmf-ssd.yaml for a CPU: narrowed, on a pretrained MobileNet, and on crops (docs/papers.md).
model:
  layers: full
  taps: {levels: 3, batch_norm: true}  # this backbone ends at stride 32, so FPN-Up is needed from the start
  temporal: convgru
  cbam: false
  width: 96
  head: convdet
  anchors:
    sizes: [[36, 37], [366, 174], [115, 59], [162, 87], [38, 90], [258, 173], [224, 108], [78, 170], [72, 43]]
  pixels: 479232  # 1248 x 384
  nms_iou: 0.4
sources:
  - {format: kitti, path: kitti, split: train, zoom: [0.75, 1.25]}
class_weights: {Car: 1.2, Pedestrian: 1.0, Cyclist: 0.8}
precision: bf16  # use fp32 on a CPU without AVX-512 BF16, where bf16 is eight times slower
cache_images: true  # 5 GB
backbone_rate: 0.8
stages:
  - steps: 7000
    batch: 12
    crop_hw: [192, 320]
    learning_rate: 1.2e-3
    pastes: 2
    frozen: &stem [backbone.encoder.conv_stem, backbone.encoder.bn1, backbone.encoder.blocks.0]
  - steps: 600
    batch: 4
    crop_hw: [192, 320]
    learning_rate: 5.0e-4
    clip_frames: 4
    frozen: *stem
