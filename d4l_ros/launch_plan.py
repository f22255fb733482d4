"""Which processes start with which parameters, as plain data. The launch files and the demo only carry it out."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import dataclass, field

from d4l_ros.parameters import Parameters


@dataclass(frozen=True)
class NodePlan:
    executable: str
    name: str
    namespace: str = ''
    parameters: Mapping[str, object] = field(default_factory=dict)
    remappings: Mapping[str, str] = field(default_factory=dict)
    package: str = 'd4l_ros'
    arguments: tuple[str, ...] = ()

    def command_line(self) -> list[str]:
        """All that follows the executable."""
        rules = {'__node': self.name, '__ns': f'/{self.namespace.strip("/")}', **self.remappings}
        words = [*self.arguments, '--ros-args']
        for old, new in rules.items():
            words += ['-r', f'{old}:={new}']
        for name, value in self.parameters.items():
            # JSON's quotes keep text such as a site called 2024 from being read as a number.
            words += ['-p', f'{name}:={json.dumps(value, ensure_ascii=False)}']
        return words


def robot_name(namespace: str, parameters: Parameters) -> str:
    return parameters.node.robot or namespace.strip('/') or 'robot'


def private_environment(environment: Mapping[str, str], domain: int) -> dict[str, str]:
    """A copy of `environment` in which ROS reaches only this machine's nodes in `domain`."""
    # Each of these can lead past the limits below. Clearpath's robots use a discovery server, which ignores domains.
    ways_out = (
        'ROS_DISCOVERY_SERVER',
        'ROS_SUPER_CLIENT',
        'ROS_STATIC_PEERS',
        'ROS_LOCALHOST_ONLY',
        'FASTRTPS_DEFAULT_PROFILES_FILE',
        'FASTDDS_DEFAULT_PROFILES_FILE',
        'FASTDDS_ENVIRONMENT_FILE',
        'CYCLONEDDS_URI',
    )
    private = {name: value for name, value in environment.items() if name not in ways_out}
    private.update(ROS_DOMAIN_ID=str(domain), ROS_AUTOMATIC_DISCOVERY_RANGE='LOCALHOST')
    if environment.get('ROS_DISTRO') == 'humble':  # later releases warn about this one
        private['ROS_LOCALHOST_ONLY'] = '1'
    return private
