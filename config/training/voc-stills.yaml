# The first run towards the shipped `voc-fast` weights: stills, taught by `voc` (docs/training.md).
model:
  classes: [aeroplane, bicycle, bird, boat, bottle, bus, car, cat, chair, cow, diningtable, dog, horse, motorbike,
            person, pottedplant, sheep, sofa, train, tvmonitor]
  backbone: {name: mobilenetv3_large_100.ra_in1k, drop_last_block: false}
  head: coarse
  width: 160
  pixels: 143360  # 448 x 320
teacher: voc
sources:
  - {format: voc, path: VOCdevkit/VOC2007, split: fit-rest, zoom: [0.42, 1.05]}
backbone_rate: 0.15
precision: bf16  # use fp32 on a CPU without AVX-512 BF16, where bf16 is eight times slower
cache_images: true  # 2 GB
stages:
  - steps: 5500
    batch: 16
    crop_hw: [224, 288]
    learning_rate: 3.0e-3
    centred: 0.6
    pastes: 1
    occluded: 0.1
    taught: 4.0
    frozen: [backbone.encoder.conv_stem, backbone.encoder.bn1, backbone.encoder.blocks.0, backbone.encoder.blocks.1,
             backbone.*conv_dw]
