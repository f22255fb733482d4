# Every parameter, at its default. Copy what you change into a file of your own, and give that to
# husky.launch.py as params_file:= or to `d4l` as --config. `make parameters` writes this file.
/**:
  ros__parameters:

    # Empty names are chosen automatically. Relative names are under the robot's namespace.
    topics:
      # Raw or compressed image topic.
      image: ""
      # The image's calibration topic.
      camera_info: ""
      # Raw or compressedDepth topic of the same camera's depth images, or `none`.
      depth: ""
      # The depth images' calibration topic.
      depth_info: ""
      # Twist or TwistStamped topic of the velocity command.
      command: ""
      # Odometry topic that places the robot.
      odometry: ""
      # Odometry topic measured by the wheels alone, or `none`.
      wheel_odometry: ""
      # Odometry topic measured by a camera or a lidar, or `none`.
      visual_odometry: ""
      # GPS topic, or a pose topic in a frame that lasts and is shared, or `none`.
      position: ""
      # IMU topic, or `none`.
      imu: ""
      # Topic of the motors' currents or the wheels' efforts, or `none`.
      effort: ""
      # Bool topic that is true during an emergency stop, or `none`.
      emergency_stop: ""
      # Decode and predict every image, and not just five a second while moving and two while parked.
      every_image: false

    # How the robot answers commands on firm ground. `d4l check` estimates the gain and the lag.
    drive:
      # Measured over commanded yaw rate on firm ground. (0.1 to 3)
      turning_gain: 1.0
      # How long the yaw rate trails the limited command. (0 to 2, s)
      lag: 0.2
      # The controller's limit; a ROS 2 A200's. (0.1 to 20, rad/s)
      max_yaw_rate: 1.0
      # The controller's limit; a ROS 2 A200's. (0.1 to 100, rad/s²)
      max_yaw_acceleration: 1.0
      # An older command counts as zero. (0.05 to 60, s)
      command_timeout: 0.5

    # What part of the view is ground, and stand-ins for a missing calibration or mount.
    camera:
      # Farther ground is ignored. (0.5 to 30, m)
      max_range: 4.0
      # Rectangles to ignore, such as the bumper: left, top, right, bottom, as fractions of the image. (0 to 1)
      # mask: []
      # Horizontal field of view; replaces `camera_info` unless 0. (0 to 170, degrees)
      field_of_view: 0.0
      # Camera position x, y, height above the ground, then roll, pitch (positive looks down), yaw; replaces
      # `tf_static` unless empty. (-360 to 360, m, degrees)
      # mount: []
      # Height of the base frame above the ground, where `tf_static` has no `base_footprint`. (0 to 3, m)
      base_height: 0.132

    # A stand-in for a missing or wrong IMU transform.
    imu:
      # The IMU's axis that points up, or `tf` to follow `tf_static`. (tf, x, y, z, -x, -y, -z)
      up_axis: "tf"

    # For a receiver that does not know its own error.
    gps:
      # Where a fix's covariance is approximated or missing, its error is the fixes' scatter, but at least this.
      # (0.01 to 3, m)
      min_error: 1.0

    # What counts as slip. `d4l label` shows each threshold against a drive.
    labels:
      # With false the robot labels nothing, and learns only from its team.
      enabled: true
      # A larger yaw-rate error is slip. (0.005 to 5, rad/s)
      gamma: 0.12
      # Gentler turns show no yaw error; the effort needs half of it. (0.01 to 5, rad/s)
      min_yaw_rate: 0.15
      # The busier side's effort in a steady turn on firm ground, as `d4l check` measures it. With 0, an A200 is
      # taken to draw 9.3 A and other robots feel no ice. (0 to 1000000, A, or as the joints report)
      firm_effort: 0.0
      # A steady turn on a smaller share of that is slip; grip takes a fifth more. (0.2 to 0.8)
      min_effort: 0.56
      # Losing a larger share of the wheels' speed is slip. (0.05 to 1)
      max_wheelspin: 0.3
      # With false, for a site without ice, any turn without slip proves firm ground.
      ice_possible: true
      # Measure the robot's motion in its images.
      use_camera: true
      # Label the earlier images that showed the spot, or the current image as the slides do. (hindsight, instant)
      rule: "hindsight"

    # The model's shape. Robots learn together only if these are equal.
    model:
      # Names the place, and the checkpoint's folder.
      site: "default"
      # Sparse codes of colour and contrast, beside those themselves; or else codes of grey pixels with colour and
      # contrast (all), without them (codes), or no codes (appearance). (statistics, all, codes, appearance)
      features: "statistics"
      # Size of the dictionary. (4 to 128)
      atoms: 32
      # How a patch's nine codes of pixels are averaged; the slides use signed. (absolute, signed)
      pooling: "absolute"

    # How the model learns. On a slow radio the steps shrink by themselves.
    learning:
      # Gradient steps. (1 to 200, Hz)
      steps_per_second: 20.0
      # Remembered patches in a step, beside as many prototypes. (2 to 512)
      batch: 16
      # First step size of the regressor. (0.0001 to 2)
      regressor_step: 0.25
      # First step size of the dictionary; 0 freezes it. (0 to 2)
      dictionary_step: 0.05
      # What goes to the neighbours: D4L's weights and multipliers, the evidence, or both. The others are for study.
      # (both, weights, evidence)
      exchange: "both"
      # Patches remembered for each class. (16 to 20000)
      memory: 2000
      # Deviation of a training patch's random log gain, for changing exposure. (0 to 1)
      brightness_jitter: 0.2
      # The same for each channel, for cameras that disagree. (0 to 1)
      colour_jitter: 0.05
      # Share of training patches that are put in sun or shade, if model.features is statistics. (0 to 1)
      daylight: 0.5

    # The published grids, and the map that is kept.
    map:
      # Side of a cell. (0.05 to 2, m)
      resolution: 0.2
      # Side of the window around the robot. (4 to 100, m)
      size: 30.0
      # A cell unseen for this long is unknown again. (1 to 86400, s)
      lifetime: 120.0
      # Ground where a robot slipped is slippery for this much running time, and then unknown. (1 to 2592000, s)
      slip_lifetime: 28800.0
      # Ground where this robot turned and gripped stays firm for this long. (1 to 2592000, s)
      grip_lifetime: 3600.0
      # Limit of a kept map, past which its oldest parts go. (1 to 128, MB)
      memory: 32.0
      # GeoJSON polygons of ground that is to count as slippery, read at each start.
      marks_file: ""
      # Cost mask on ground that is sure to slip; 100 is lethal. (0 to 100)
      slip_cost: 90
      # Cost mask on ground that is seen but unknown. Above 0 a new robot turns from what it sees, and DWB may
      # stall. (0 to 100)
      unfamiliar_cost: 0
      # Speed limit on ground that is sure to slip. (1 to 100, %)
      slip_speed: 30
      # Speed limit on ground that is seen but unknown. (1 to 100, %)
      unfamiliar_speed: 50
      # A speed limit starts this far ahead of its ground; the default lets an A200 brake from 1 m/s. (0 to 5, m)
      speed_margin: 1.4

    # How the robot's answer to commands is tracked.
    traction:
      # How far ahead the yaw rate is forecast. (0.1 to 5, s)
      horizon: 1.0
      # Expect a change of ground where the slip map shows one.
      use_map: true

    # How the ground ahead is tracked.
    scene:
      # Track the ground in view. Without it the tracker takes no images.
      enabled: true
      # Side of a cell of the top-down view. (0.01 to 0.5, m)
      resolution: 0.05
      # Share of the cells, drawn anew, that each image shows. (0.01 to 1)
      fraction: 1.0
      # The weakest anomaly. The threshold rises above this where the view is hard to predict. (1 to 255, grey
      # levels)
      min_contrast: 30.0

    # This robot's end of the radio. What the whole team shares is in the team file.
    radio:
      # The XBee's serial port, best named under `/dev/serial/by-id`.
      port: ""
      # The XBee's `BD` setting. (1200 to 921600, baud)
      baud_rate: 115200
      # The key from `d4l keygen`; if empty, `team.key` beside the team file.
      key_file: ""
      # Run without a key, so that anyone in range can alter the model.
      unauthenticated: false

    # The link of `d4l replay --radio zigbee`.
    simulated_link:
      # What the channel carries, and the team's budget if there is no team file; 0 carries the whole budget, by
      # default 2,000. (0 to 10000000, B/s)
      bytes_per_second: 0.0
      # Share of packets that are lost. (0 to 1)
      loss: 0.2
      # Mean length of a run of losses between two robots; 1 loses packets independently. (1 to 10000, packets)
      burst: 1.0
      # Shortest time in flight. (0 to 60, s)
      delay: 0.03
      # Longest extra time in flight, which reorders packets. (0 to 60, s)
      jitter: 0.04
      # Share of delivered packets that arrive twice. (0 to 1)
      duplicates: 0.0
      # Who is cut off, and when: the robot (1 is the first by name, 0 is everyone), start, end. (0 to 10000000, s
      # since the start)
      # outages: []

    # Files and rates of the live nodes.
    node:
      # This robot's name in the team file; its namespace if empty.
      robot: ""
      # The team file. Without one the robot learns alone.
      team_file: ""
      # A `model.npz` to start from when the site has no checkpoint yet.
      model_file: ""
      # Holds a folder for each site and robot; `~/.ros/d4l` if empty.
      checkpoint_folder: ""
      # Time between checkpoints. (0.1 to 86400, s)
      checkpoint_period: 60.0
      # Of `slip/map` and `slip/confidence`. (0.01 to 10, Hz)
      map_rate: 2.0
      # Of Nav2's masks, at most; Nav2 logs a warning for each. (0.01 to 10, Hz)
      mask_rate: 0.5
      # Of the overlay meant for Wi-Fi. (0.01 to 60, Hz)
      compressed_overlay_rate: 2.0
      # Time between status lines in the log. (1 to 86400, s)
      log_period: 10.0
      # Where `record:=true` makes a bag at each start.
      recording_folder: "~/d4l-bags"
      # Of the images that `record:=true` keeps. (1 to 120, Hz)
      recorded_image_rate: 10.0
