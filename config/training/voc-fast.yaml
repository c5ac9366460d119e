# The last run towards the shipped `voc-fast` weights: small objects, pasted in (docs/training.md).
start_from: runs/voc-streams/weights.safetensors
teacher: voc
sources:
  - {format: voc, path: VOCdevkit/VOC2007, split: fit-rest, zoom: [0.4, 1.15]}
class_weights: {person: 5}
backbone_rate: 0.15
precision: bf16  # use fp32 on a CPU without AVX-512 BF16, where bf16 is eight times slower
cache_images: true  # 2 GB
stages:
  - steps: 2800
    batch: 16
    crop_hw: [224, 288]
    learning_rate: 1.5e-3
    centred: 0.3
    pastes: 7
    occluded: 0.1
    taught: 4.0
    frozen: &early [backbone.encoder.conv_stem, backbone.encoder.bn1, backbone.encoder.blocks.0,
                    backbone.encoder.blocks.1, backbone.*conv_dw]
  - steps: 800
    batch: 10
    crop_hw: [288, 384]
    learning_rate: 4.0e-4
    centred: 0.3
    stream_frames: 2
    pastes: 7
    occluded: 0.1
    taught: 4.0
    frozen: *early
