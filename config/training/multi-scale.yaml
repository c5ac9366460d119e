# The multi-scale anchor paper's network of 23 convolutions, by its schedule (docs/papers.md). For a GPU.
model:
  classes: [aeroplane, bicycle, bird, boat, bottle, bus, car, cat, chair, cow, diningtable, dog, horse, motorbike,
            person, pottedplant, sheep, sofa, train, tvmonitor]
  backbone: {name: darknet16}
  layers: full
  fpn_up: false
  temporal: none
  cbam: false
  width: 256
  head: multi-scale
  head_width: 1024
  dropout: 0.5
  anchors:  # vodet anchors data/VOCdevkit/VOC2007 --split fit
    sizes: [[39, 55], [55, 124], [96, 74], [97, 200], [166, 138], [177, 309], [328, 203], [319, 416], [563, 408]]
    aspects: [1, 0.5, 2]
    min_edges: 30
  pixels: 369664  # 608 x 608
start_from: scratch
sources:
  - {format: voc, path: VOCdevkit/VOC2007, split: fit}
backbone_rate: 1
stages:
  - steps: 37600  # 150 epochs
    batch: 16
    crop_hw: [608, 608]
    learning_rate: 1.0e-4
    centred: 0
