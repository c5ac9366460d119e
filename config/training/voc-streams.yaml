# The second run towards the shipped `voc-fast` weights: streams, in crops of about its own size (docs/training.md).
model:
  pixels: 110592  # 384 x 288
  score_threshold: 0.4
start_from: runs/voc-stills/weights.safetensors
teacher: voc
sources:
  - {format: voc, path: VOCdevkit/VOC2007, split: fit-rest, zoom: [0.45, 1.15]}
backbone_rate: 0.15
precision: bf16  # use fp32 on a CPU without AVX-512 BF16, where bf16 is eight times slower
cache_images: true  # 2 GB
stages:
  - steps: 1700
    batch: 10
    crop_hw: [288, 384]
    learning_rate: 7.0e-4
    centred: 0.5
    stream_frames: 2
    pastes: 3
    occluded: 0.1
    taught: 4.0
    frozen: [backbone.encoder.conv_stem, backbone.encoder.bn1, backbone.encoder.blocks.0, backbone.encoder.blocks.1,
             backbone.*conv_dw]
