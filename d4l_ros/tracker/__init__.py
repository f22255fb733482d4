"""What the `dmd_tracker` node follows: traction, and the ground ahead."""
