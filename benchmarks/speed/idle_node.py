"""A node that answers each image with no detections: what DDS and rclpy cost.

python idle_node.py Image|CompressedImage --ros-args ...
"""

import sys

import rclpy
import sensor_msgs.msg
from vision_msgs.msg import Detection2DArray

if __name__ == "__main__":
    rclpy.init()
    node = rclpy.create_node("idle")
    answers = node.create_publisher(Detection2DArray, "detections", 10)
    kind = getattr(sensor_msgs.msg, sys.argv[1])
    node.create_subscription(kind, "image_raw", lambda image: answers.publish(Detection2DArray(header=image.header)), 5)
    rclpy.spin(node)
