"""This robot's end of the radio, and the link that replays simulate."""

from dataclasses import dataclass


@dataclass(frozen=True)
class RadioParameters:
    """This robot's end of the radio. What the whole team shares is in the team file."""


@dataclass(frozen=True)
class SimulatedLinkParameters:
    """The link of `d4l replay --radio zigbee`."""
