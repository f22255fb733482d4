"""Turns a plan into the actions of `ros2 launch`. Whatever needs no `launch` is decided elsewhere."""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import Any

from launch.actions import (
    DeclareLaunchArgument,
    EmitEvent,
    ExecuteProcess,
    LogInfo,
    OpaqueFunction,
    RegisterEventHandler,
    Shutdown,
)
from launch.event_handlers import OnProcessExit, OnProcessIO, OnProcessStart
from launch.events import matches_action
from launch.events.process import ShutdownProcess
from launch.logging import get_logger
from launch_ros.actions import Node

from d4l_ros.launching.arguments import definitions, misspellings, read_arguments
from d4l_ros.launching.plan import Host, Plan
from d4l_ros.launching.processes import prepare, this_host
from d4l_ros.launching.supervision import RESTART_DELAY, Process, Response, Supervisor
from launch import Action, LaunchContext, LaunchDescription

_SAVING_TIME = '30'  # s from Ctrl-C to harsher signals; launch's 5 are too few for a team's checkpoints on one disk
# On SIGTERM or SIGKILL, `ros2 launch` leaves its processes running. With this from util-linux, Linux stops them.
_NO_ORPHANS = 'setpriv --pdeathsig TERM'


def launch_description(make_plan: Callable[[Any, Host], Plan], arguments_type: type) -> LaunchDescription:
    """Declare the fields of `arguments_type` as launch arguments, and carry out the plan made from them."""

    def start(context: LaunchContext) -> list[Action]:
        for sentence in misspellings(arguments_type, context.argv):
            get_logger('d4l_ros').warning(sentence)
        plan = make_plan(read_arguments(arguments_type, context.launch_configurations), this_host())
        prepare(plan)
        # None leaves room for the user's own `--launch-prefix`, such as a debugger.
        return _Run(plan, None if context.launch_configurations.get('launch-prefix') else _NO_ORPHANS).actions()

    declarations = [
        DeclareLaunchArgument(name, default_value=str(definition.default), description=definition.description)
        for name, definition in definitions(arguments_type).items()
    ]
    return LaunchDescription([*declarations, OpaqueFunction(function=start)])


class _Run:
    """Tells the supervisor of launch's events, and does as it says."""

    def __init__(self, plan: Plan, prefix: str | None) -> None:
        self._plan = plan
        self._supervisor = Supervisor(plan)
        self._options = {
            'env': dict(plan.environment),
            'output': 'both',
            'sigterm_timeout': _SAVING_TIME,
            'prefix': prefix,
        }

    def actions(self) -> list[Action]:
        actions = [LogInfo(msg=self._plan.greeting)] if self._plan.greeting else []
        for node, process in zip(self._plan.nodes, self._supervisor.nodes, strict=True):
            action = Node(
                package=node.package,
                executable=node.executable,
                exec_name=node.executable,  # or the log would call it by the prefix
                arguments=node.command_line(),
                respawn=node.respawn,
                respawn_delay=RESTART_DELAY,
                **self._options,
            )
            actions += self._watched(action, process)
        if self._plan.player:
            waiter = ExecuteProcess(cmd=self._supervisor.wait_command, name='readiness', **self._options)
            actions += self._watched(waiter, self._supervisor.waiter)
        return actions

    def _watched(self, action: ExecuteProcess, process: Process) -> list[Action]:
        supervisor = self._supervisor

        def started(*_: object) -> None:
            supervisor.started(process, time.monotonic())

        def heard(event: Any) -> None:
            supervisor.heard(process, event.text.decode(errors='replace'))

        def ended(event: Any, context: LaunchContext) -> list[Action]:
            step, error = supervisor.ended(process, event.returncode, time.monotonic(), stopping=context.is_shutdown)
            if error:
                get_logger('d4l_ros').error(error)
            if step is Response.PLAY:
                player = ExecuteProcess(cmd=list(self._plan.player), name='player', **self._options)
                return self._watched(player, supervisor.player)
            if step is Response.GIVE_UP:  # this is what calls off a respawn
                return [EmitEvent(event=ShutdownProcess(process_matcher=matches_action(action)))]
            actions = [Shutdown()] if step is Response.STOP else []
            if (actions or context.is_shutdown) and not supervisor.running:
                # The exception of a failure is the one way to make `ros2 launch` exit with 1.
                actions += [LogInfo(msg=line) for line in supervisor.verdict()]
            return actions

        handlers = [
            OnProcessStart(target_action=action, on_start=started),
            OnProcessIO(target_action=action, on_stdout=heard, on_stderr=heard),
            OnProcessExit(target_action=action, on_exit=ended),
        ]
        return [*map(RegisterEventHandler, handlers), action]
