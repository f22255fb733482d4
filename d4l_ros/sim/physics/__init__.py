"""Rigid-body Huskies in a landscape with hills, sun and trees. Only `chassis` needs the `physics` extra."""
