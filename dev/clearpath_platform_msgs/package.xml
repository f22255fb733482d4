<?xml version="1.0"?>
<package format="3">
  <name>clearpath_platform_msgs</name>
  <version>0.0.0</version>
  <description>
    A stand-in with the one message that carries an A200's motor currents, for the simulator and the tests. Only `make`
    builds it, and only where Clearpath's own is absent: colcon and rosdep do not look for packages inside a package.
  </description>
  <maintainer email="maintainers@example.invalid">d4l_ros maintainers</maintainer>
  <license>Apache-2.0</license>
  <buildtool_depend>ament_cmake</buildtool_depend>
  <buildtool_depend>rosidl_default_generators</buildtool_depend>
  <depend>std_msgs</depend>
  <member_of_group>rosidl_interface_packages</member_of_group>
  <export>
    <build_type>ament_cmake</build_type>
  </export>
</package>
