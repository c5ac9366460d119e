# multi-scale.yaml for a CPU: its head narrowed, on a pretrained MobileNet, and at a third of the area (docs/papers.md).
model:
  classes: [aeroplane, bicycle, bird, boat, bottle, bus, car, cat, chair, cow, diningtable, dog, horse, motorbike,
            person, pottedplant, sheep, sofa, train, tvmonitor]
  backbone: {name: mobilenetv3_large_100.ra_in1k, drop_last_block: false}
  layers: full
  fpn_up: false
  temporal: none
  cbam: false
  width: 960
  head: multi-scale
  head_width: 256
  dropout: 0.1
  anchors:  # vodet anchors data/VOCdevkit/VOC2007 --split fit --pixels 123904
    sizes: [[24, 35], [59, 47], [35, 83], [64, 130], [106, 85], [112, 193], [208, 127], [194, 255], [331, 248]]
    aspects: [1, 0.5, 2]
  pixels: 123904  # 352 x 352
sources:
  - {format: voc, path: VOCdevkit/VOC2007, split: fit-rest, zoom: [0.45, 1.05]}
precision: bf16  # use fp32 on a CPU without AVX-512 BF16, where bf16 is eight times slower
cache_images: true  # 2 GB
backbone_rate: 0.15
stages:
  - steps: 6000
    batch: 16
    crop_hw: [224, 288]
    learning_rate: 2.0e-3
    centred: 0.6
    pastes: 1
    tied_classes: true
    frozen: [backbone.encoder.conv_stem, backbone.encoder.bn1, backbone.encoder.blocks.0, backbone.encoder.blocks.1,
             backbone.*conv_dw]
