cmake_minimum_required(VERSION 3.16)
project(d4l_ros)

find_package(ament_cmake REQUIRED)
find_package(ament_cmake_python REQUIRED)
find_package(rosidl_default_generators REQUIRED)
find_package(builtin_interfaces REQUIRED)
find_package(geometry_msgs REQUIRED)
find_package(std_msgs REQUIRED)

file(GLOB interfaces CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} msg/*.msg srv/*.srv)
rosidl_generate_interfaces(${PROJECT_NAME} ${interfaces} DEPENDENCIES builtin_interfaces geometry_msgs std_msgs)
if(TARGET ${PROJECT_NAME}__rosidl_generator_py)
  # This exports NumPy's headers, which CMake refuses when they are in a .venv inside the checkout.
  set_property(TARGET ${PROJECT_NAME}__rosidl_generator_py PROPERTY INTERFACE_INCLUDE_DIRECTORIES "")
endif()

# The generated messages already make a Python package of this name, so the sources are added to it.
install(DIRECTORY d4l_ros/ DESTINATION ${PYTHON_INSTALL_DIR}/${PROJECT_NAME} PATTERN __pycache__ EXCLUDE)
install(DIRECTORY config launch DESTINATION share/${PROJECT_NAME} PATTERN __pycache__ EXCLUDE)

function(install_executable name module destination)
  set(script ${CMAKE_CURRENT_BINARY_DIR}/executables/${name})
  configure_file(resource/executable.py.in ${script} @ONLY)
  install(PROGRAMS ${script} DESTINATION ${destination})
endfunction()

install_executable(d4l cli.main bin)
install_executable(d4l_node nodes.d4l lib/${PROJECT_NAME})
foreach(name dmd_tracker monitor radio_bridge recorder simulator)
  install_executable(${name} nodes.${name} lib/${PROJECT_NAME})
endforeach()

if(BUILD_TESTING)
  find_package(ament_cmake_pytest REQUIRED)
  # Away from the sources, so that the tests see the package as installed.
  ament_add_pytest_test(tests test WORKING_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR} TIMEOUT 3600)
endif()

ament_export_dependencies(rosidl_default_runtime)
ament_package()
