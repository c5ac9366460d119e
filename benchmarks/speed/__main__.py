"""Time us and the peer in alternating runs on the same frames, on the CPU, and print the tables of docs/results.md.

    python benchmarks/speed 2011_09_26_drive_0001_sync --plot docs/speed.png

It needs ultralytics and openvino, and times yolo_ros too if its workspace is sourced.
"""

import argparse
import os
from pathlib import Path
from tempfile import TemporaryDirectory

import files
import networks
import peers
from cases import KITTI, make_cases
from report import plot

_PARTS = ["steps", "detect", "nodes"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("source", type=Path, help="a KITTI raw drive, with a car in its first frame")
    parser.add_argument("--plot", type=Path, help="where to draw the ratios")
    parser.add_argument("--only", nargs="+", choices=_PARTS, default=_PARTS)
    parser.add_argument("--repeats", type=int, default=4, help="launches of each node; the other parts scale with it")
    parser.add_argument("--also", nargs="+", default=[], metavar="MODEL", help="more models whose step to time")
    parser.add_argument("--yolo-topics", nargs=2, metavar=("IMAGE", "DETECTIONS"), help="of a yolo_ros that is running")
    args = parser.parse_args()
    if not args.yolo_topics:  # otherwise its settings must be ours
        os.environ |= {"ROS_DOMAIN_ID": "87", "ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST"}
        os.environ |= {"ROS_LOCALHOST_ONLY": "1"} if os.environ.get("ROS_DISTRO") == "humble" else {}

    cases, ratios = make_cases(args.source), []
    with TemporaryDirectory() as name:
        peers.prepare(folder := Path(name))
        if "steps" in args.only:
            ratios += networks.compare(cases[KITTI], folder, args.repeats)
        if args.also:
            networks.others(args.also, [cases["VGA, raw"], cases[KITTI]], args.repeats)
        if "detect" in args.only:
            ratios += files.compare(cases, folder, args.repeats)
        if "nodes" in args.only:
            import nodes  # the only part that needs ROS

            ratios += nodes.compare(cases, folder, args.repeats, args.yolo_topics)
    if args.plot:
        plot(ratios, args.plot)


if __name__ == "__main__":
    main()
