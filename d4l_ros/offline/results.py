"""Runs a replay of bags and writes its results: all of them, or none."""

from __future__ import annotations

import dataclasses
import json
import math
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from d4l_ros import __version__
from d4l_ros.bags.recording import Recording
from d4l_ros.bags.writer import BagWriter
from d4l_ros.errors import InputError
from d4l_ros.files.checkpoint import save_model
from d4l_ros.files.draft import drafting
from d4l_ros.files.map_files import coarseness, save_map
from d4l_ros.files.parameter_file import dump_parameters
from d4l_ros.offline.destinations import OUTPUT_BAG, replay_results, track_results
from d4l_ros.offline.journal import Journal
from d4l_ros.offline.output_bag import OutputBag
from d4l_ros.offline.replay import Replay
from d4l_ros.offline.settings import Settings
from d4l_ros.offline.survey import Survey
from d4l_ros.report.grounds import Grounds
from d4l_ros.report.report import render_report
from d4l_ros.report.robot_log import Reliability, RobotLog
from d4l_ros.robot.robot import Robot
from d4l_ros.sensing.clocks import MAX_SILENCE_NS
from d4l_ros.values import SECOND, Severity

SUMMARY_VERSION = 1
FOLLOW_PERIOD_NS = SECOND // 2
TEST_PERIOD_NS = 5 * SECOND
TEST_CURVE_PATCHES = 500  # the final score uses them all


@dataclass(frozen=True)
class HeldOut:
    """The bag of `--test`."""

    bag: str
    survey: Survey
    warnings: Sequence[str] = ()


def write_results(
    replay: Replay,
    recordings: Sequence[Recording],
    out: Path,
    settings: Settings,
    test: HeldOut | None = None,
    *,
    mcap: bool = False,
) -> dict[str, Any]:
    """Play `replay`, which was made from `recordings`, into the folder `out`. Return the summary."""
    for name in replay.robots:
        if any(path.parent.resolve() == (out / name).resolve() for path in settings.recorded_files):
            raise InputError(
                f'The results would displace the parameters recorded in {out / name}; choose another --out.'
            )
    with drafting(out, earlier=[*replay_results(out), *track_results(out)]) as draft:
        with ExitStack() as files:
            journals, grounds = {}, Grounds()
            for name in replay.robots:
                (draft / name).mkdir()
                curves, labels = (
                    files.enter_context((draft / name / file).open('w', encoding='utf-8', newline=''))
                    for file in ('curves.csv', 'labels.csv')
                )
                journals[name] = Journal(replay, name, grounds, curves, labels)
            bag = None
            if mcap:
                bag = OutputBag(files.enter_context(BagWriter(draft / OUTPUT_BAG, compressed=True)), replay)
            _play(replay, journals, test, bag)
        _require_ground(replay, journals)
        for name, robot in replay.robots.items():
            model = journals[name].log.model = robot.core.model
            save_model(model, draft / name / 'model.npz')
            _save_maps(robot.core, journals[name].log, draft / name)
            (draft / name / 'parameters.yaml').write_text(dump_parameters(robot.parameters), encoding='utf-8')
        for member in replay.team.members:
            if member.name in journals:
                journals[member.name].log.start_pose = member.start_pose
        summary: dict[str, Any] = _strict(_summarise(replay, recordings, journals, test))
        summary['warnings'] += settings.warnings
        for name, note in settings.notes.items():
            summary['robots'][name]['notes'].append(note)
        (draft / 'summary.json').write_text(json.dumps(summary, indent=2, allow_nan=False) + '\n', encoding='utf-8')
        page = render_report(summary, [journal.log for journal in journals.values()], grounds)
        (draft / 'report.html').write_text(page, encoding='utf-8', errors='replace')
    return summary


def _play(replay: Replay, journals: Mapping[str, Journal], test: HeldOut | None, bag: OutputBag | None) -> None:
    def observe(name: str, output: object) -> None:
        journals[name].add(output)
        if bag:
            bag.add(name, output)

    sample = test.survey.thinned(TEST_CURVE_PATCHES) if test else None
    total = sum(robot.recording.end_ns - robot.recording.start_ns for robot in replay.robots.values())
    layout = '{l_bar}{bar}| {elapsed}<{remaining}{postfix}'
    with tqdm(desc='Replaying', total=max(total, 1), bar_format=layout, leave=False, disable=None) as bar:
        for elapsed_ns in replay.run(observe):
            if bag:
                bag.tick()
            if elapsed_ns % FOLLOW_PERIOD_NS == 0:
                for journal in journals.values():
                    journal.follow()
            if elapsed_ns % SECOND:
                continue
            for name, journal in journals.items():
                if sample and elapsed_ns % TEST_PERIOD_NS == 0:
                    journal.test_accuracy = sample.score(replay.robots[name].core.model).balanced_accuracy
                journal.poll()
            played = sum(
                max((robot.clock.log_ns or 0) - robot.recording.start_ns, 0) for robot in replay.robots.values()
            )
            bar.set_postfix_str(f'{elapsed_ns // SECOND} s of recording', refresh=False)
            bar.update(min(played, total) - bar.n)
    for journal in journals.values():
        journal.close()


def _save_maps(robot: Robot, log: RobotLog, folder: Path) -> None:
    log.run, log.site = robot.export_run(), robot.export_site()
    save_map(log.run, folder)
    if log.site:
        save_map(log.site, folder, 'site_map')


def _require_ground(replay: Replay, journals: Mapping[str, Journal]) -> None:
    """If no robot could use a single image, these are no results to put in place of earlier ones."""
    if not any(journal.log.film.shots.frames for journal in journals.values()):
        name, robot = next(iter(replay.robots.items()))
        findings = robot.core.input_findings()
        errors = (finding.sentence for finding in findings if finding.severity is Severity.ERROR)
        raise InputError(f'{name}: {next(errors, "No image could be used; `d4l check` on the bag tells why.")}')


def _summarise(
    replay: Replay, recordings: Sequence[Recording], journals: Mapping[str, Journal], test: HeldOut | None
) -> dict[str, Any]:
    robots = {
        recording.name: _robot_summary(replay, recording, journals[recording.name], test) for recording in recordings
    }
    absent = [name for name in replay.team.names if name not in robots]
    warnings = [f'{name} is in the team file but in no bag, so it takes no part.' for name in absent]
    return {
        'version': SUMMARY_VERSION,
        'd4l_ros': __version__,
        'seed': replay.seed,
        'method': replay.method,
        'recorded_seconds': max(robot['recorded_seconds'] for robot in robots.values()),
        'replayed_seconds': replay.elapsed_ns / SECOND,
        'radio': {
            'link': replay.link,
            'bytes_sent': replay.radio.bytes_sent if replay.radio else 0,
            'budget_bytes_per_second': replay.team.bytes_per_second if replay.radio else None,
        },
        'calibration_error': sum((journal.log.reliability for journal in journals.values()), Reliability()).error(),
        'test': test
        and {
            'bag': test.bag,
            'slip_patches': test.survey.slippery.sum(),
            'grip_patches': (~test.survey.slippery).sum(),
        },
        'warnings': [*warnings, *(test.warnings if test else ())],
        'robots': robots,
    }


def _robot_summary(replay: Replay, recording: Recording, journal: Journal, test: HeldOut | None) -> dict[str, Any]:
    robot = replay.robots[recording.name]
    topics: dict[str, list[str]] = {}
    for source in recording.choice.sources:
        topics.setdefault(source.role.value, []).append(source.topic)
    findings = journal.findings(recording.choice.findings)
    notes = [finding.sentence for finding in findings if finding.severity is Severity.OK]
    warnings = [*recording.warnings, *(finding.sentence for finding in findings if finding.severity > Severity.OK)]
    warnings += coarseness(journal.log.run, journal.log.site)
    if robot.clock.n_jumps:
        count, limit = robot.clock.n_jumps, MAX_SILENCE_NS // SECOND
        warnings.append(
            f'The recording has pauses or jumps of more than {limit} s ({count} in all); they were skipped.'
        )
    score = test and dataclasses.asdict(test.survey.score(robot.core.model))
    return {**journal.summary(), 'test': score, 'topics': topics, 'notes': notes, 'warnings': warnings}


def _strict(value: Any) -> Any:
    """The same in plain types that any JSON parser takes: a number that is not finite becomes null."""
    if isinstance(value, Mapping):
        return {key: _strict(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_strict(item) for item in value]
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float):
        return round(value, 6) if math.isfinite(value) else None
    return value
