# The same fields, in the same order, as on a Jazzy Husky.
std_msgs/Header header
int8 shore_power_connected
int8 battery_connected
int8 power_12v_user_nominal
int8 charger_connected
int8 charging_complete
float32[] measured_voltages
float32[] measured_currents  # A; on an A200 the computer's, the left motor's and the right motor's
