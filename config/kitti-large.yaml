# The node's parameters for model:=kitti-large. Launch arguments win over these.
# For your own settings, copy this file and pass it as params_file:=
/**:
  ros__parameters:
    model: kitti-large
    image_topic: /kitti/camera_color_left/image_raw
    device: auto
    engine: auto
    threads: auto
    reliability: auto
    rotation: "0"
    queue: latest
    forecast_rate: 30.0
    autostart: true
    # The thresholds, pixels, foveate and the like come from the model unless they are set here: see docs/ros.md.
