"""`python -m d4l_ros.nodes.readiness NAMESPACE…` ends once the `d4l` node in each has published its status."""

from __future__ import annotations

import contextlib
import functools
import sys

from d4l_ros.nodes.base import TickingNode, spinning
from d4l_ros.nodes.conversions import msg


def wait_for(namespaces: list[str]) -> None:
    with spinning(functools.partial(TickingNode, 'readiness'), args=[]) as (node, executor):
        silent = [node.inbox(msg.SlipStatus, f'{each.rstrip("/")}/slip/status', 1) for each in namespaces]
        while silent := [inbox for inbox in silent if not any(inbox.take())]:
            executor.spin_once()


if __name__ == '__main__':
    with contextlib.suppress(KeyboardInterrupt):
        wait_for(sys.argv[1:])
