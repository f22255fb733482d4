"""Runs the speed benchmarks, each in a process of its own. Use a quiet machine."""

from __future__ import annotations

import os
import platform
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_info

BENCHMARKS = ('coder', 'replay', 'node', 'tracker')


def machine() -> str:
    processor = Path('/proc/cpuinfo').read_text(encoding='utf-8')
    name = re.search(r'model name\s*: (.*)', processor)
    kernels = [f'{pool["internal_api"]} {pool.get("architecture", "")}' for pool in threadpool_info()]
    return (
        f'{name[1] if name else platform.machine()}, {"with" if "avx512f" in processor else "no"} AVX-512; '
        f'NumPy {np.__version__} on {", ".join(kernels)}; one thread'
    )


if __name__ == '__main__':
    chosen = sys.argv[1:] or BENCHMARKS
    if not set(chosen) <= set(BENCHMARKS):
        raise SystemExit(f'Choose among {", ".join(BENCHMARKS)}.')
    print(machine())
    for name in chosen:
        print(f'\n{name}', flush=True)
        script = Path(__file__).with_name(f'{name}.py')
        subprocess.run([sys.executable, script], env=os.environ | {'OPENBLAS_NUM_THREADS': '1'}, check=True)
