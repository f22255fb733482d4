"""What is wrong with the position that places the site's map."""

from __future__ import annotations

from d4l_ros.sensing.locator import JUMP_PATIENCE, MAX_ERROR, Fault, Locator
from d4l_ros.values import SECOND, Finding, Severity

JUMP_REMEMBERED = 50.0  # m of driving
MAX_DELAY = 1.2  # s; a receiver at 1 Hz on a slow serial line takes up to a second

_MEANWHILE = 'so the map goes on by odometry'
_FINDINGS = {
    Fault.MISSING: Finding(
        'position_missing', Severity.WARNING, f'The position is missing, {_MEANWHILE}; check its driver.'
    ),
    Fault.POOR: Finding(
        'position_poor',
        Severity.WARNING,
        f'The position has no fix or an error above {MAX_ERROR:g} m, {_MEANWHILE}; check the antenna or localisation.',
    ),
    Fault.FROZEN: Finding(
        'position_frozen',
        Severity.WARNING,
        f'The position stays the same while the robot drives, {_MEANWHILE}; restart its driver.',
    ),
}
_NO_HEADING = Finding(
    'position_no_heading',
    Severity.WARNING,
    "A GPS gives no heading, so the kept map and teammates' slips are not in the masks yet; drive about 4 m.",
)
ODOMETRY_ALONE = Finding(
    'odometry_alone',
    Severity.OK,
    'With odometry alone the map cannot be resumed after a restart, nor shared; add a GPS, or set topics.position.',
)


def position_findings(locator: Locator, *, ever: bool = False) -> list[Finding]:
    if not locator.heard:
        return [ODOMETRY_ALONE]
    faults = {locator.fault, *(locator.past_faults if ever else ())}
    findings = [finding for fault, finding in _FINDINGS.items() if fault in faults]
    findings += [_NO_HEADING] if locator.fault is Fault.NO_HEADING else []
    if locator.delay > MAX_DELAY:
        sentence = (
            f'The GPS fixes arrive {locator.delay:.1f} s late, and are placed at their stamps; '
            "if they are not really late, synchronise the computer's clock with chrony."
        )
        findings.append(Finding('position_late', Severity.WARNING, sentence))
    if locator.jump and (ever or locator.fault is Fault.JUMPING or locator.driven - locator.jump[0] < JUMP_REMEMBERED):
        sentence = (
            f'The position has jumped by {locator.jump[1]:.0f} m, which is believed only once it has lasted '
            f'{JUMP_PATIENCE // SECOND} s; check the antenna or localisation.'
        )
        findings.append(Finding('position_jumps', Severity.WARNING, sentence))
    return findings
