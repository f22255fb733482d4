"""Where the robot is, what its camera sees, and where it slipped."""
