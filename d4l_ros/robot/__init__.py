"""What each node does, with no clock, socket, file or global random state."""
