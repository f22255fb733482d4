"""Standard ROS messages as plain values, and the choice of the topics that carry them."""
