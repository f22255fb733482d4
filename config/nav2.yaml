# Makes Nav2 avoid slippery ground and slow down on it. Merge this into your Nav2 parameters, replace a200_0001 with
# the robot's namespace, and start husky.launch.py with nav2:=true. See docs/driving.md.
# A `filters` list replaces your own, so add the names of your filters to it.
# Topics are absolute, because a costmap resolves relative ones in a namespace of its own.

# Unless this costmap has `rolling_window: true` and a static layer, its costs go stale beyond the lidar's reach.
# A rolling window needs a `width` and `height` of over twice the distance to a goal; Nav2's default is 5 m.
global_costmap:
  global_costmap:
    ros__parameters:
      filters: [slip_cost, slip_advice]
      slip_cost:
        plugin: nav2_costmap_2d::KeepoutFilter
        enabled: true
        filter_info_topic: /a200_0001/slip/cost_filter_info
      # Makes the robot weave by about half a metre on unknown ground. A robot that drives straight learns nothing.
      slip_advice:
        plugin: nav2_costmap_2d::KeepoutFilter
        enabled: true
        filter_info_topic: /a200_0001/slip/advice_filter_info

# A speed filter acts once for each update of its costmap, and the global one's are too rare to brake in time.
# The costs stay out of this costmap, since a controller takes them for obstacles, and DWB may stop at their edge.
local_costmap:
  local_costmap:
    ros__parameters:
      filters: [slip_speed]
      slip_speed:
        plugin: nav2_costmap_2d::SpeedFilter
        enabled: true
        filter_info_topic: /a200_0001/slip/speed_filter_info
        speed_limit_topic: /a200_0001/speed_limit

controller_server:
  ros__parameters:
    speed_limit_topic: /a200_0001/speed_limit
    # For DWB; other controllers ignore these. At Clearpath's 0.1 m, a turn hardly moves the point that it scores, and
    # less so under a speed limit. A robot whose plan leads sideways or back then stands still.
    FollowPath:
      PathAlign.forward_point_distance: 0.6
      GoalAlign.forward_point_distance: 0.6
