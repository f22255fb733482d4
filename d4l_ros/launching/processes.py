"""Prepares a plan, and starts its nodes without `ros2 launch` for the demo, the tests and the benchmarks."""

from __future__ import annotations

import contextlib
import os
import signal
import socket
import subprocess
import tempfile
import uuid
from collections.abc import Iterator
from pathlib import Path

from ament_index_python.packages import get_package_share_directory

from d4l_ros.errors import InputError
from d4l_ros.launching.plan import Host, NodePlan, Plan, private_environment
from d4l_ros.launching.preflight import executable_of, require_installation, require_runnable

_DOMAINS = range(80, 102)  # higher ones collide with Linux's ephemeral ports


@contextlib.contextmanager
def private_domain() -> Iterator[None]:
    """Move this process and its children to a localhost-only domain that no other caller holds."""
    before = dict(os.environ)
    with socket.socket(socket.AF_UNIX) as claim:
        domain = _claim_domain(claim, before.get('ROS_DOMAIN_ID', ''))
        try:
            os.environ.clear()
            os.environ.update(private_environment(before, domain))
            yield
        finally:
            os.environ.clear()
            os.environ.update(before)


def _claim_domain(claim: socket.socket, present: str) -> int:
    for domain in _DOMAINS:
        if str(domain) != present:
            with contextlib.suppress(OSError):
                claim.bind(f'\0d4l-domain-{domain}')  # an abstract name is freed however its holder dies
                return domain
    raise InputError('Every private ROS domain is in use; stop another demo or test run.')


def this_host() -> Host:
    require_installation()
    config = Path(get_package_share_directory('d4l_ros'), 'config')
    return Host(dict(os.environ), config, Path(tempfile.gettempdir(), f'd4l-{uuid.uuid4().hex[:12]}'))


def prepare(plan: Plan) -> None:
    """Do what must precede the plan's processes, or raise `InputError` if they could not finish."""
    require_runnable(plan)
    for path, text in plan.files.items():
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text, encoding='utf-8')
        except OSError as error:
            raise InputError(
                f'Cannot write to {path.parent} ({error.strerror}); check the path and the disk.'
            ) from None
    if plan.precompile:
        from d4l_ros.robot.warm_up import compile_kernels  # here, to keep numba out of a robot's launch process

        compile_kernels(lambda: print('Compiling the sparse coder, which happens once.', flush=True))


class NodeProcess:
    """A running node whose output goes to `log_path`. Leaving the `with` block stops it."""

    def __init__(self, plan: NodePlan, log_path: Path) -> None:
        self.plan = plan
        self.log_path = log_path
        command = [str(executable_of(plan)), *plan.command_line()]
        with log_path.open('w') as log:
            self.process = subprocess.Popen(command, stdout=log, stderr=subprocess.STDOUT)

    def __enter__(self) -> NodeProcess:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def log(self) -> str:
        return self.log_path.read_text(errors='replace')

    def stop(self, patience: float = 60) -> int:
        """Press Ctrl-C, and return the exit code."""
        self.process.send_signal(signal.SIGINT)
        try:
            return self.process.wait(patience)
        except subprocess.TimeoutExpired:
            self.process.kill()
            return self.process.wait()
