<?xml version="1.0"?>
<?xml-model href="http://download.ros.org/schema/package_format3.xsd" schematypens="http://www.w3.org/2001/XMLSchema"?>
<package format="3">
  <name>vodet_ros</name>
  <version>0.1.0</version>
  <description>
    A video object detector whose NODE-ConvGRU state runs on the images' header stamps.
    The code is Apache-2.0. The shipped kitti weights learnt from KITTI, whose licence makes them non-commercial.
  </description>
  <maintainer email="maintainers@users.noreply.vodetros.example">vodet_ros maintainers</maintainer>
  <license file="LICENSE">Apache-2.0</license>
  <license file="vodet_ros/weights/NOTICE">CC-BY-NC-SA-3.0</license>

  <!-- The Python libraries come from pip (see setup.py): rosdep has no keys for torchdiffeq or safetensors. -->
  <exec_depend>ament_index_python</exec_depend>
  <exec_depend>builtin_interfaces</exec_depend>
  <exec_depend>diagnostic_msgs</exec_depend>
  <exec_depend>launch</exec_depend>
  <exec_depend>launch_ros</exec_depend>
  <exec_depend>lifecycle_msgs</exec_depend>
  <exec_depend>rcl_interfaces</exec_depend>
  <exec_depend>rclpy</exec_depend>
  <exec_depend>ros2launch</exec_depend>
  <exec_depend>rosgraph_msgs</exec_depend>
  <exec_depend>sensor_msgs</exec_depend>
  <exec_depend>std_msgs</exec_depend>
  <exec_depend>std_srvs</exec_depend>
  <exec_depend>vision_msgs</exec_depend>

  <test_depend>python3-pytest</test_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
