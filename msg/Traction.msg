# How the robot answers commands. Yaw rates are in rad/s, about the z axis of the header's frame.

std_msgs/Header header
float32 turning_gain        # measured over commanded yaw rate in a steady turn, on the present ground
float32 horizon             # s
float32 forecast_yaw_rate   # one horizon after the stamp, if the present command is held
float32 predicted_yaw_rate  # at the stamp, from the commands up to it and measurements older than the horizon
float32 measured_yaw_rate   # at the stamp; NaN if missing
float32 loss                # the squared difference of the last two
float32 map_weight          # the share of the slip map's model in predicted_yaw_rate, from 0 to 1
string[] experts            # these may change between releases
float32[] weights           # of the experts; they sum to 1
