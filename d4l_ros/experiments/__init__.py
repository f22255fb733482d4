"""Experiments that anyone can rerun with `d4l experiment`."""
