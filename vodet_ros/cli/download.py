"""`vodet download`."""

from typing import Annotated

import typer


def download(model: Annotated[str, typer.Argument(help="A preset's name, a weights file, or an .onnx.")]) -> None:
    """Fetch a model's backbone from its hub, ahead of time. No other way of running a model uses the network."""
    from vodet_ros.runtime.models import load_model

    hub_file = load_model(model).config.hub_file
    print(f"{model} is ready: {hub_file.download() if hub_file else 'it needs no download'}")
