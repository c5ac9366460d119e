"""The arguments that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

KINDS = "A bag, a KITTI drive or tracking sequence, a video, an image folder or an image."
Source = Annotated[Path, typer.Argument(help=KINDS, readable=False)]
Model = Annotated[str, typer.Option(help="A preset's name, or a weights file.")]
Topic = Annotated[str | None, typer.Option(help="The camera, where the source has several.")]
Fps = Annotated[float | None, typer.Option(help="An image folder is a sequence at this rate, not unrelated stills.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace the output if it exists.")]
