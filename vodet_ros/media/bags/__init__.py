"""ROS 1 and ROS 2 bags, read and written without ROS."""

SUFFIXES = (".mcap", ".db3", ".mcap.zstd", ".db3.zstd", ".bag", ".bag.active")
