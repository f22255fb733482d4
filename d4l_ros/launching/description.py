"""Turns a plan into the actions of `ros2 launch`."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable
from typing import Any

from launch.actions import (
    DeclareLaunchArgument,
    ExecuteProcess,
    LogInfo,
    OpaqueFunction,
    RegisterEventHandler,
    Shutdown,
)
from launch.event_handlers import OnShutdown
from launch_ros.actions import Node

from d4l_ros.launching.plan import Host, Plan
from d4l_ros.launching.processes import prepare, this_host
from launch import Action, LaunchContext, LaunchDescription

_TRUTH = {'true': True, 'false': False}


def launch_description(make_plan: Callable[[Any, Host], Plan], arguments_type: type) -> LaunchDescription:
    """Declare the fields of `arguments_type` as launch arguments, and carry out the plan made from them."""
    definitions = {field.name: field.metadata['definition'] for field in dataclasses.fields(arguments_type)}

    def start(context: LaunchContext) -> list[Action]:
        values = {}
        for name, definition in definitions.items():
            text = context.launch_configurations[name]
            value = _TRUTH.get(text.lower(), text) if isinstance(definition.default, bool) else text
            values[name] = definition.checked(name, value)
        return _actions(make_plan(arguments_type(**values), this_host()))

    declarations = [
        DeclareLaunchArgument(name, default_value=str(definition.default), description=definition.description)
        for name, definition in definitions.items()
    ]
    return LaunchDescription([*declarations, OpaqueFunction(function=start)])


def _actions(plan: Plan) -> list[Action]:
    def stop_all(_: object, context: LaunchContext) -> list[Action]:
        return [] if context.is_shutdown else [Shutdown()]

    prepare(plan)
    options = {'env': dict(plan.environment), 'output': 'both'}
    actions = [LogInfo(msg=plan.greeting)] if plan.greeting else []
    for node in plan.nodes:
        actions.append(
            Node(
                package=node.package,
                executable=node.executable,
                arguments=node.command_line(),
                on_exit=stop_all if node.essential else None,
                **options,
            )
        )
    if plan.player:
        actions.append(ExecuteProcess(cmd=list(plan.player), on_exit=stop_all, **options))
    if plan.farewell:
        actions.append(RegisterEventHandler(OnShutdown(on_shutdown=[LogInfo(msg=plan.farewell)], handle_once=True)))
    return actions
