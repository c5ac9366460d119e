# Makes the shipped `aerial` weights (docs/training.md).
model:
  classes: [person, car, truck, bike]
  aliases: {pedestrian: person, people: person, van: car, bus: truck, OtherVehicle: truck,
            bicycle: bike, motor: bike, motorcycle: bike, tricycle: bike, awning-tricycle: bike}
  pixels: 688128  # 1120 x 608 for a 16:9 camera
  view: above
start_from: aerial@0d097d0
sources:
  - {format: visdrone, path: VisDrone2019-DET-val, split: fit, weight: 0.5, zoom: [0.6, 1.3], turned: 0.15}
  - {format: voc, path: HIT-UAV, split: fit, weight: 0.5, zoom: [1.1, 1.75], turned: 0.25, inverted: 0.05}
class_weights: {person: 1.0, car: 0.7, truck: 0.6, bike: 0.9}
ignore: [DontCare]
min_height_px: 4
optimizer: muon
backbone_rate: 0.8
cache_images: true  # 4 GB
stages:
  - name: early
    steps: 2400
    batch: 12
    crop_hw: [192, 256]
    learning_rate: 2.0e-3
    centred: 0.65
    frozen: &stem [backbone.encoder.conv_stem, backbone.encoder.bn1, backbone.encoder.blocks.0]
  - average: [early]  # carries on from that stage's EMA, with a fresh optimizer
  - steps: 2800
    batch: 8
    crop_hw: [256, 320]
    learning_rate: 1.6e-3
    centred: 0.8
    false_alarms: 0.4
    frozen: *stem
  - steps: 1600
    batch: 6
    crop_hw: [320, 384]
    learning_rate: 8.0e-4
    centred: 0.7
    false_alarms: 0.45
    batch_statistics: false
    frozen: *stem
  - steps: 400
    batch: 6
    crop_hw: [320, 384]
    learning_rate: 3.0e-4
    centred: 0.7
    false_alarms: 0.45
    stream_frames: 2
    covered: 0.2
    batch_statistics: false
    frozen: [backbone, fpn]
  - thresholds: [{format: visdrone, path: VisDrone2019-DET-val, split: tune}]
