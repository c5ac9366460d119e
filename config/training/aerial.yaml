# Makes the shipped `aerial` weights (docs/training.md).
model:
  classes: [person, car, truck, bike]
  aliases: {pedestrian: person, people: person, van: car, bus: truck, OtherVehicle: truck,
            bicycle: bike, motor: bike, motorcycle: bike, tricycle: bike, awning-tricycle: bike}
  pixels: 835584  # 1216 x 672 for a 16:9 camera
  head_stride: 4
  view: above
start_from: aerial@350b66b
sources:
  - {format: visdrone, path: VisDrone2019-DET-val, split: fit, weight: 0.5, zoom: [0.7, 1.4], turned: 0.15}
  - {format: voc, path: HIT-UAV, split: fit, weight: 0.5, zoom: [1.25, 1.95], turned: 0.25, inverted: 0.05}
class_weights: {person: 1.0, car: 0.7, truck: 0.6, bike: 0.9}
ignore: [DontCare]
min_height_px: 4
optimizer: muon
backbone_rate: 0.8
cache_images: true  # 4 GB
stages:
  - steps: 1850
    batch: 10
    crop_hw: [224, 288]
    learning_rate: 1.0e-3
    centred: 0.85
    false_alarms: 0.3
    frozen: &stem [backbone.encoder.conv_stem, backbone.encoder.bn1, backbone.encoder.blocks.0]
  - steps: 400
    batch: 6
    crop_hw: [320, 384]
    learning_rate: 3.0e-4
    centred: 0.7
    false_alarms: 0.4
    batch_statistics: false
    frozen: *stem
  - steps: 120
    batch: 6
    crop_hw: [320, 384]
    learning_rate: 2.0e-4
    centred: 0.5
    stream_frames: 2
    covered: 0.2
    batch_statistics: false
    frozen: [backbone, fpn]
  - steps: 1300  # the same again, with more of VisDrone turned
    sources: &turned
      - {format: visdrone, path: VisDrone2019-DET-val, split: fit, weight: 0.5, zoom: [0.7, 1.4], turned: 0.25}
      - {format: voc, path: HIT-UAV, split: fit, weight: 0.5, zoom: [1.25, 1.95], turned: 0.25, inverted: 0.05}
    batch: 10
    crop_hw: [224, 288]
    learning_rate: 8.0e-4
    centred: 0.85
    false_alarms: 0.3
    frozen: *stem
  - steps: 350
    sources: *turned
    batch: 6
    crop_hw: [320, 384]
    learning_rate: 3.0e-4
    centred: 0.7
    false_alarms: 0.4
    batch_statistics: false
    frozen: *stem
  - steps: 100
    sources: *turned
    batch: 6
    crop_hw: [320, 384]
    learning_rate: 2.0e-4
    centred: 0.5
    stream_frames: 2
    covered: 0.2
    batch_statistics: false
    frozen: [backbone, fpn]
  - thresholds: [{format: visdrone, path: VisDrone2019-DET-val, split: tune}]
