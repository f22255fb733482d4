"""Turns readings into the motion of the robot: its rig, its clocks and its pose."""
