# Who is in the team and how they talk. Copy this file, edit it, and put the same copy on every robot,
# with the key from `d4l keygen team.key` beside it.
version: 1

# xbee or udp. With dds there is no bridge, no address and no authentication.
link: xbee

# For the whole team, tags and hellos included. Each robot gets an equal share.
bytes_per_second: 2000

# The longest packet that the link carries, at least 65. `d4l radio PORT` prints an XBee's limit.
payload_bytes: 84

# name        the robot's namespace
# address     an XBee's, as `d4l radio PORT` prints it; for udp, host and port, such as 192.168.1.11:47400
# start_pose  optional, for the team view: x and y in metres and yaw in degrees, where its odometry starts
robots:
  - name: a200_0001
    address: '0013A20000000001'
    start_pose: [0, 0, 0]
  - name: a200_0002
    address: '0013A20000000002'
    start_pose: [0, 30, 0]
  - name: a200_0003
    address: '0013A20000000003'
    start_pose: [0, 60, 0]

# Everyone neighbours everyone, unless pairs are listed. A pair talks both ways, and pairs must join the whole team.
# neighbours:
#   - [a200_0001, a200_0002]
#   - [a200_0002, a200_0003]
