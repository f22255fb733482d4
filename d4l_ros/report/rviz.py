"""Fits the rviz file to a team."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import yaml

PLACEHOLDER = 'ROBOT'
SPACING = 30.0  # m between robots that have no start pose; the side of a default map


def rviz_config(template: Any, namespaces: Sequence[str]) -> str:
    """Repeat the template's group of displays named ROBOT for each robot, and frame them all."""
    manager = template['Visualization Manager']
    displays = [display for display in manager['Displays'] if display['Name'] != PLACEHOLDER]
    (group,) = (display for display in manager['Displays'] if display['Name'] == PLACEHOLDER)
    displays += [_filled(group, namespace) for namespace in namespaces]
    view = manager['Views']['Current']
    view = {**view, 'X': SPACING * (len(namespaces) - 1) / 2, 'Scale': view['Scale'] / len(namespaces)}
    manager = {**manager, 'Displays': displays, 'Views': {'Current': view}}
    return yaml.safe_dump({**template, 'Visualization Manager': manager}, sort_keys=False)


def _filled(entry: Any, namespace: str) -> Any:
    if isinstance(entry, dict):
        return {key: _filled(value, namespace) for key, value in entry.items()}
    if isinstance(entry, list):
        return [_filled(value, namespace) for value in entry]
    if isinstance(entry, str):
        stand_in = namespace or ('' if entry.startswith('/') else 'robot')
        return entry.replace(PLACEHOLDER, stand_in).replace('//', '/')
    return entry
