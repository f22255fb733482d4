"""The tracker's two jobs."""

from dataclasses import dataclass


@dataclass(frozen=True)
class TractionParameters:
    """How the robot's answer to commands is tracked."""


@dataclass(frozen=True)
class SceneParameters:
    """How the ground ahead is tracked."""
