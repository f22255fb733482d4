# How one robot's learning is going.

std_msgs/Header header
string robot
uint64 images
uint64 slip_labels
uint64 grip_labels
uint32 slip_patches      # in the memory now
uint32 grip_patches
uint64 steps             # of learning
float32 accuracy         # running, balanced, of predictions made before their labels; NaN until there are some
float32 loss             # running log loss of the same predictions
bool knows_both_classes  # itself or through the team
bool paused
uint64 bytes_sent
Neighbour[] neighbours
