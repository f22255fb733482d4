# Makes Nav2 avoid slippery ground and slow down on it. Merge this into your Nav2 parameters, replace a200_0001 with
# the robot's namespace, and start husky.launch.py with nav2:=true.
# A `filters` list replaces your own, so add the names of your filters to it.
# Topics are absolute, because a costmap resolves relative ones in a namespace of its own.

# Unless this costmap has `rolling_window: true`, its costs go stale beyond the lidar's reach. See docs/ros.md.
global_costmap:
  global_costmap:
    ros__parameters:
      filters: [slip_cost]
      slip_cost:
        plugin: nav2_costmap_2d::KeepoutFilter
        enabled: true
        filter_info_topic: /a200_0001/slip/cost_filter_info

# A speed filter acts once for each update of its costmap, and the global one's are too rare to brake in time.
local_costmap:
  local_costmap:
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

controller_server:
  ros__parameters:
    speed_limit_topic: /a200_0001/speed_limit
