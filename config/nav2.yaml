# Makes Nav2 avoid slippery ground and slow down on it. Merge this into your Nav2 parameters, replace a200_0001 with
# the robot's namespace, and start husky.launch.py with nav2:=true.
# Topics are absolute, because a costmap resolves relative ones in a namespace of its own.

global_costmap:
  global_costmap:
    ros__parameters:
      filters: [slip_cost, slip_speed]
      slip_cost:
        plugin: nav2_costmap_2d::KeepoutFilter
        enabled: true
        filter_info_topic: /a200_0001/slip/cost_filter_info
      slip_speed:
        plugin: nav2_costmap_2d::SpeedFilter
        enabled: true
        filter_info_topic: /a200_0001/slip/speed_filter_info
        speed_limit_topic: /a200_0001/speed_limit

local_costmap:
  local_costmap:
    ros__parameters:
      filters: [slip_cost]
      slip_cost:
        plugin: nav2_costmap_2d::KeepoutFilter
        enabled: true
        filter_info_topic: /a200_0001/slip/cost_filter_info

controller_server:
  ros__parameters:
    speed_limit_topic: /a200_0001/speed_limit
