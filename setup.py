from glob import glob

from setuptools import find_packages, setup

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
        "av>=14.2",
        "numpy>=1.21",
        "onnx>=1.15",
        "onnxruntime>=1.17",
        "opencv-python-headless>=4.8",
        "pillow>=9",
        "pydantic>=2.7",
        "rich>=13",
        "rosbags>=0.11.9",
        "ruamel.yaml>=0.18",
        "safetensors>=0.4",
        "scipy>=1.8",
        "timm>=1.0.8",
        "torch>=2.5,<2.15",  # runtime/export.py needs the deprecated ONNX tracer: test a newer torch before allowing it
        "torchdiffeq>=0.2.4",
        "typer>=0.16",
    ],
    extras_require={
        "train": ["accelerate>=1", "matplotlib>=3.6", "torchvision"],
        "ray": ["ray>=2.40"],
        "dev": ["hypothesis", "mcap-ros2-support", "motmetrics", "mypy", "pytest", "ray>=2.40", "ruff"],
    },
    entry_points={"console_scripts": ["vodet = vodet_ros.cli.entry:vodet", "detector = vodet_ros.cli.entry:detector"]},
)
