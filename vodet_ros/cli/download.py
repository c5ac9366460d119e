"""`vodet download`."""

from typing import Annotated

import typer


def download(model: Annotated[str, typer.Argument(help="A preset's name, or a weights file.")]) -> None:
    """Fetch a model's backbone from its hub, ahead of time. No other way of running a model uses the network."""
    from vodet_ros.core.weights import Weights

    hub_file = Weights.load(model).config.backbone.hub_file
    print(f"{model} is ready: {hub_file.download() if hub_file else 'it needs no download'}")
