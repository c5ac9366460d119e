"""The arguments that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

KINDS = "A bag, a KITTI drive or tracking sequence, a video, an image folder or an image."
Source = Annotated[Path, typer.Argument(help=KINDS, readable=False)]
Model = Annotated[str, typer.Option(help="A preset's name, a weights file, or an .onnx from Ultralytics.")]
Topic = Annotated[str | None, typer.Option(help="The camera, where the source has several.")]
Fps = Annotated[float | None, typer.Option(help="The rate of a bare video stream, or of images that are a sequence.")]
CameraInfo = Annotated[
    str | None, typer.Option(metavar="FILE", help="A calibration in ROS's YAML.", show_default="the source's own")
]
Foveate = Annotated[
    bool | None, typer.Option(help="Let memory decide where the input's pixels go.", show_default="from the model")
]
Pixels = Annotated[
    str | None, typer.Option(help="The input's area, as a number or as 1280x720.", show_default="from the model")
]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace the output if it exists.")]
