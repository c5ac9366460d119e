import site
from glob import glob
from importlib.metadata import distributions

from setuptools import find_packages, setup

# A Jetson's torch is the vendor's build. Whatever requires torch or torchvision could make pip replace it with PyPI's,
# so there we require neither, and docs/install.md adds those libraries with --no-deps.
ON_JETSON, OFF_JETSON = '; "tegra" in platform_release', '; "tegra" not in platform_release'


def onnx_runtime() -> str:
    """The build of ONNX Runtime that is installed, if it is one for an accelerator: the plain one would overwrite it.

    The folders are named because pip hides them from this file's own search.
    """
    folders = [*site.getsitepackages(), site.getusersitepackages()]
    builds = (f"onnxruntime-{kind}" for kind in ("gpu", "openvino", "rocm", "migraphx", "qnn"))
    return next((name for name in builds if any(distributions(name=name, path=folders))), "onnxruntime")


setup(
    name="vodet_ros",
    version="0.1.0",
    description="A ROS 2 video object detector whose state runs in continuous time",
    license="Apache-2.0 AND CC-BY-NC-SA-3.0",
    python_requires=">=3.10",
    packages=find_packages(include=["vodet_ros", "vodet_ros.*"]),
    package_data={"vodet_ros": ["py.typed", "weights/*", "ros/*.xml", "media/bags/vision_msgs/*.msg"]},
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/vodet_ros"]),
        ("share/vodet_ros", ["package.xml"]),
        ("share/vodet_ros/launch", glob("launch/*.launch.py")),
        ("share/vodet_ros/config", glob("config/*.*") + glob("vodet_ros/ros/*.xml")),
        ("share/vodet_ros/config/training", glob("config/training/*.yaml")),
    ],
    install_requires=[
        "av>=17",
        'backports.zstd; python_version < "3.14"',
        "font-roboto>=0.0.1",
        "huggingface-hub>=0.23",
        "lap>=0.5.12",
        "mcap>=1.2",
        "numpy>=1.21",
        "onnx>=1.15",
        onnx_runtime() + ">=1.17",
        "opencv-python-headless>=4.9",
        "pillow>=11",
        "pydantic>=2.7",
        "rich>=13",
        "rosbags>=0.11.9",
        "ruamel.yaml>=0.18",
        "safetensors>=0.4",
        "scipy>=1.8",
        "typer>=0.16",
        # Vendors call their builds pre-releases, such as 2.5.0a0. Our export needs the deprecated ONNX tracer:
        # test a newer torch before allowing it.
        "torch>=2.5.0a0,<2.17" + OFF_JETSON,
        "timm>=1.0.21" + OFF_JETSON,
        "torchdiffeq>=0.2.4" + OFF_JETSON,
        "pyyaml" + ON_JETSON,  # what timm needs apart from torch
    ],
    extras_require={
        "train": [
            "accelerate>=1" + OFF_JETSON,
            "matplotlib>=3.6",
            "psutil",
            "tensorboard>=2.15",
            "torchvision" + OFF_JETSON,
        ],
        "openvino": ["openvino>=2025"],
        "ray": ["ray>=2.40"],
        "test": ["pytest"],  # how colcon learns to run it
        "dev": [
            "hypothesis",
            "import-linter>=2.6",
            "mcap-ros2-support",
            "motmetrics",
            "mypy",
            "openvino>=2025",
            "pytest>=8",
            "pytest-xdist",
            "ray>=2.40",
            "ruff",
            "wheel",
        ],
    },
    entry_points={"console_scripts": ["vodet = vodet_ros.cli.entry:vodet", "detector = vodet_ros.cli.entry:detector"]},
)
