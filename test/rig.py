"""A camera and a subscriber around the real node, which runs in its own process."""

import itertools
import os
import signal
import subprocess
import time

import rclpy
from helpers import VODET
from rcl_interfaces.srv import SetParameters
from rclpy.executors import SingleThreadedExecutor
from rclpy.parameter import Parameter
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import Image
from vision_msgs.msg import Detection2DArray

from vodet_ros.ros.player import SETTLE_S

_numbers = itertools.count()


class Rig:
    def __init__(self, log_path):
        self.namespace = f"/test_{os.getpid()}_{next(_numbers)}"
        self.context = rclpy.Context()
        self.context.init()
        self.node = rclpy.create_node("rig", namespace=self.namespace, context=self.context)
        self.executor = SingleThreadedExecutor(context=self.context)
        self.executor.add_node(self.node)
        self.answers, self.processes, self.camera, self.log_path = [], [], None, log_path
        self.listen("vodet/detections")

    def listen(self, topic):
        self.subscription = self.node.create_subscription(Detection2DArray, topic, self.answers.append, 200)

    def run(self, *command):
        with self.log_path.open("a") as log:
            self.processes.append(subprocess.Popen(list(map(str, command)), stdout=log, stderr=log))
        return self.processes[-1]

    def start_node(self, **parameters):
        pairs = [("-p", f"{name}:={value}") for name, value in ({"image_topic": "image"} | parameters).items()]
        process = self.run(*VODET, "node", "--ros-args", "-r", f"__ns:={self.namespace}", *itertools.chain(*pairs))
        self.wait(lambda: self.node.count_publishers(self.subscription.topic_name))
        return process

    def start_camera(self, reliability=ReliabilityPolicy.RELIABLE):
        if self.camera:
            self.node.destroy_publisher(self.camera)
        self.camera = self.node.create_publisher(Image, "image", QoSProfile(depth=10, reliability=reliability))

    def await_match(self, reliability=ReliabilityPolicy.RELIABLE):
        def matched():
            infos = self.node.get_subscriptions_info_by_topic(self.camera.topic_name)
            return [info.qos_profile.reliability for info in infos] == [reliability]

        self.wait(lambda: matched() and self.camera.get_subscription_count())
        time.sleep(SETTLE_S)

    def connect(self, **parameters):
        process = self.start_node(**parameters)
        self.start_camera()
        self.await_match()
        return process

    def ask(self, image):
        count = len(self.answers)
        self.camera.publish(image)
        self.wait(lambda: len(self.answers) > count)
        return self.answers[-1]

    def set(self, name, value):
        client = self.node.create_client(SetParameters, "vodet/set_parameters")
        self.wait(client.service_is_ready)
        future = client.call_async(SetParameters.Request(parameters=[Parameter(name, value=value).to_parameter_msg()]))
        self.wait(future.done)
        return future.result().results[0]

    def wait(self, until, limit_s=90):
        deadline = time.monotonic() + limit_s
        while not until():
            assert time.monotonic() < deadline, self.log
            self.executor.spin_once(0.02)

    @property
    def log(self):
        return self.log_path.read_text()

    def stop(self, process):
        time.sleep(SETTLE_S)  # for the frame in hand
        process.send_signal(signal.SIGINT)
        process.wait(30)
        return self.log

    def close(self):
        for process in self.processes:
            self.stop(process)
        self.executor.shutdown()
        self.node.destroy_node()
        self.context.shutdown()
        self.context.destroy()
