"""Time us and the peer in alternating runs on the same frames, on the CPU, and print the tables of docs/results.md.

    python benchmarks/speed 2011_09_26_drive_0001_sync --plot speed.png

It needs ultralytics and openvino, and times yolo_ros 4 or 5 too if its workspace is sourced. The parts are:

    steps   our step against the peer's network
    busy    the default threads against fixed numbers, on an idle machine and with one core taken
    detect  vodet detect, through a bag and against yolo predict
    nodes   camera to subscriber, start and memory, on raw KITTI frames: our node with several models, and yolo_ros
    sizes   the same for other sizes and for JPEG, and four cameras against one
"""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

import busy
import files
import networks
import peers
from cases import KITTI, make_cases
from report import plot

from vodet_ros.ros.localhost import stay_on_this_host

_PARTS = ["steps", "busy", "detect", "nodes", "sizes"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("source", type=Path, help="a KITTI raw drive, with a car in its first frame")
    parser.add_argument("--plot", type=Path, help="where to draw the ratios")
    parser.add_argument("--only", nargs="+", choices=_PARTS, default=_PARTS)
    parser.add_argument("--repeats", type=int, default=4, help="launches of each node; the other parts scale with it")
    parser.add_argument("--also", nargs="+", default=[], metavar="MODEL", help="more models whose step to time")
    parser.add_argument("--yolo-topics", nargs=2, metavar=("IMAGE", "DETECTIONS"), help="of a yolo_ros that is running")
    parser.add_argument("--peers", type=Path, help="keeps the peer's networks; a trained yolo11n.pt there is used")
    args = parser.parse_args()
    if not args.yolo_topics:  # otherwise its settings must be ours
        stay_on_this_host(87)

    parts = set(args.only)
    cases, ratios = make_cases(args.source, every_kind=bool(args.also or parts & {"detect", "sizes"})), []
    with TemporaryDirectory() as name:
        folder = (args.peers or Path(name)).resolve()
        if parts != {"busy"}:
            peers.prepare(folder)
        if "steps" in parts:
            ratios += networks.compare(cases[KITTI], folder, args.repeats)
        if args.also:
            networks.others(args.also, [cases["VGA, raw"], cases[KITTI]], args.repeats)
        if "busy" in parts:
            busy.compare(cases[KITTI], args.repeats)
        if "detect" in parts:
            ratios += files.compare(cases, folder, args.repeats)
        if parts & {"nodes", "sizes"}:
            import nodes  # the only parts that need ROS

            timed = cases if "sizes" in parts else {KITTI: cases[KITTI]}
            ratios += nodes.compare(timed, folder, args.repeats, args.yolo_topics)
    if args.plot:
        plot(ratios, args.plot)


if __name__ == "__main__":
    main()
