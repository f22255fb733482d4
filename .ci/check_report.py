"""check_report.py REPORT [FOLDER]: fails if a JUnit report has a skip that is not for want of launch_ros, or lacks a
test file of that folder.
"""

import sys
from pathlib import Path
from xml.etree import ElementTree

ALLOWED = 'launch_ros'  # the ROS wheels have no `ros2 launch`


def complaints(report: Path, files: list[Path]) -> list[str]:
    """`files` are relative to pytest's root."""
    found, modules = [], set()
    for case in ElementTree.parse(report).iter('testcase'):
        name = '.'.join(filter(None, [case.get('classname'), case.get('name')]))  # a skipped file has no classname
        modules.add(name + '.')
        for skip in case.iter('skipped'):
            # Only a skipped file has its reason in the text, which also holds a path.
            reason = (skip.text or '').partition('Skipped: ')[2] or skip.get('message', '')
            if ALLOWED not in reason:
                found.append(f'{name} was skipped: {reason}')
    for file in files:
        prefix = '.'.join(file.with_suffix('').parts) + '.'
        if not any(name.startswith(prefix) for name in modules):
            found.append(f'{file} gave no test')
    return found


if __name__ == '__main__':
    report, *folders = map(Path, sys.argv[1:])
    files = sorted(file for folder in folders for file in folder.rglob('test_*.py'))
    sys.exit('\n'.join(complaints(report, files)) or 0)
