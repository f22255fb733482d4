# A spot of ground that does not look as earlier images and the robot's motion predicted.

float32 x         # m, in the frame of the message that holds it
float32 y
float32 width     # m, roughly
float32 contrast  # grey levels beyond the prediction; negative if darker
