<?xml version="1.0"?>
<package format="3">
  <name>tf2_msgs</name>
  <version>0.0.0</version>
  <description>
    The one message of tf2_msgs that d4l_ros uses, for the ROS wheels, which lack it. A workspace never builds this:
    colcon and rosdep do not look for packages inside a package.
  </description>
  <maintainer email="maintainers@example.invalid">d4l_ros maintainers</maintainer>
  <license>Apache-2.0</license>
  <buildtool_depend>ament_cmake</buildtool_depend>
  <buildtool_depend>rosidl_default_generators</buildtool_depend>
  <depend>geometry_msgs</depend>
  <member_of_group>rosidl_interface_packages</member_of_group>
  <export>
    <build_type>ament_cmake</build_type>
  </export>
</package>
