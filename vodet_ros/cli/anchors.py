"""`vodet anchors`."""

from pathlib import Path
from typing import Annotated

import typer

from vodet_ros.cli.options import Overwrite
from vodet_ros.cli.output import checked_output


def anchors(
    data: Annotated[Path, typer.Argument(help="The data set's folder.")],
    format: Annotated[str, typer.Option(help="As in a recipe, such as kitti, coco or yolo.")] = "auto",
    split: Annotated[str, typer.Option(help="The part to fit to, as in a recipe.")] = "train",
    classes: Annotated[str | None, typer.Option(help="Fit to these, separated by commas.", show_default="all")] = None,
    pixels: Annotated[str, typer.Option(help="The model's input area, as a number or as 1280x720.")] = "608x608",
    count: Annotated[int, typer.Option(min=1, max=100, help="How many sizes to fit.")] = 9,
    aspects: Annotated[bool, typer.Option(help="Give each size a tall and a wide variant too.")] = True,
    plot: Annotated[Path | None, typer.Option(help="Draw the boxes and the anchors: PNG, SVG or PDF.")] = None,
    overwrite: Overwrite = False,
) -> None:
    """Fit anchor sizes to labelled boxes by IoU k-means, and print them for a recipe's `model`."""
    import numpy as np

    from vodet_ros.core.anchors import anchor_sizes
    from vodet_ros.core.config import AnchorConfig, parse
    from vodet_ros.core.overrides import input_area
    from vodet_ros.datasets.formats import Format, read_labelled
    from vodet_ros.datasets.sizes import object_sizes
    from vodet_ros.evaluation.plot import plot_anchors
    from vodet_ros.jobs.outputs import writing
    from vodet_ros.training.papers.kmeans import fit_sizes, mean_best_iou

    plot = plot and checked_output(plot, (".png", ".svg", ".pdf"), overwrite)
    kind: Format = parse(Format, format, "--format")  # type: ignore[arg-type]
    names = [name.strip() for name in classes.split(",")] if classes else []
    area = input_area(pixels)
    objects_wh = object_sizes(read_labelled(kind, data.expanduser(), split, names), names, area)
    sizes = fit_sizes(objects_wh, count, np.random.default_rng(0)).round().astype(int).tolist()
    config = AnchorConfig(tuple(map(tuple, sizes)), (1, 0.5, 2) if aspects else (1,))
    anchors_wh = anchor_sizes(config)
    iou = mean_best_iou(objects_wh, anchors_wh)
    summary = f"{len(anchors_wh)} anchors for {len(objects_wh)} boxes at {area} pixels: mean best IoU {iou:.3f}"
    print(f"anchors:  # {summary}\n  sizes: {sizes}\n  aspects: {list(config.aspects)}")
    if plot:
        with writing(plot):
            plot_anchors(plot, summary, objects_wh, anchors_wh)
