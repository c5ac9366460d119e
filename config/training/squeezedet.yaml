# SqueezeDet, the NODE-ConvGRU paper's baseline with no state, by that paper's schedule (docs/papers.md). For a GPU.
model:
  backbone: {name: squeezenet1_1}
  layers: full
  fpn_up: false
  temporal: none
  cbam: false
  width: 512
  head: convdet
  dropout: 0.5
  anchors:
    sizes: [[36, 37], [366, 174], [115, 59], [162, 87], [38, 90], [258, 173], [224, 108], [78, 170], [72, 43]]
  pixels: 479232  # 1248 x 384
  nms_iou: 0.4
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
