"""Each recorded robot's parameters: those recorded with its bags, then a parameter file's, then single settings."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path

from d4l_ros.bags.bag import Bag, open_bags
from d4l_ros.bags.recording import Recording, recordings_of
from d4l_ros.bags.robots import RobotBags, find_team
from d4l_ros.bags.writer import PARAMETER_FILE
from d4l_ros.errors import InputError
from d4l_ros.files.parameter_file import ParameterFile
from d4l_ros.parameters import Parameters, override, walk

_LIVE_ONLY = ('node.', 'radio.', 'simulated_link.')  # they had no bearing on what was learned


class Settings:
    """Call it with a robot's name."""

    def __init__(
        self,
        config: Path | None,
        overrides: Mapping[str, object],
        *,
        recorded: bool = True,
        say: Callable[[str], None] = lambda sentence: None,
    ) -> None:
        """Notes and warnings are kept, and also handed to `say` at once."""
        self.recorded: dict[str, dict[str, object]] = {}  # by robot: the values in effect of those that were recorded
        self.notes: dict[str, str] = {}  # the same in a sentence
        self.warnings: list[str] = []
        self.recorded_files: list[Path] = []
        self._file, self._overrides, self._uses_recorded = ParameterFile(config), overrides, recorded
        self._say = say
        self._of_robot: dict[str, Parameters] = {}

    def __call__(self, name: str) -> Parameters:
        if name not in self._of_robot:
            self._of_robot[name] = override(Parameters(), {**self._file.values(name), **self._overrides})
        return self._of_robot[name]

    def open(self, paths: Sequence[Path], *, others: Collection[str] | None = ()) -> list[Recording]:
        """Open the bags, and note where their parameters come from.

        A section for neither these robots nor the `others` gets a warning; with None, it may be for anyone.
        """
        robots = find_team(open_bags(paths))
        self.recorded_files += [path for robot in robots for bag in robot.bags if (path := _recorded_file(bag))]
        recorded = {robot.name: self._recorded(robot) if self._uses_recorded else {} for robot in robots}
        if len({values.get('model.site') for values in recorded.values()}) > 1:
            for values in recorded.values():  # or else they would refuse to learn together
                values.pop('model.site', None)
        for robot in robots:
            given = {**self._file.values(robot.namespace, alias=robot.name), **self._overrides}
            self._of_robot[robot.name] = override(Parameters(), {**recorded[robot.name], **given})
            self._note(robot.name, recorded[robot.name])
        if others is not None:
            self.remark([*(name for robot in robots for name in (robot.namespace, robot.name)), *others])
        for robot in robots:
            for caution in self(robot.name).cautions():
                self.warn(caution)
        return recordings_of(robots, self)

    def remark(self, namespaces: Collection[str]) -> None:
        """Warn of what the file holds in vain, if these are all the robots."""
        for remark in self._file.remarks(namespaces):
            self.warn(remark)

    def warn(self, sentence: str) -> None:
        if sentence not in self.warnings:
            self.warnings.append(sentence)
            self._say(f'Warning: {sentence}')

    def _recorded(self, robot: RobotBags) -> dict[str, object]:
        """What differs from the defaults. One learner plays all of a robot's bags, so the latest counts."""
        found: dict[Path, dict[str, object]] = {}
        for path in filter(None, map(_recorded_file, robot.bags)):
            try:
                parameters = override(Parameters(), ParameterFile(path).values(robot.namespace, alias=robot.name))
            except InputError as error:
                self.warn(f'The recorded parameters are not used: {error}')
                continue
            found[path] = {
                name: value
                for name, definition, value in walk(parameters)
                if value != definition.default and not name.startswith(_LIVE_ONLY)
            }
        if not found:
            return {}
        path, latest = found.popitem()
        differing = {name for values in found.values() for name, _ in values.items() ^ latest.items()}
        differing -= {'model.site', *self._overrides, *self._file.values(robot.namespace, alias=robot.name)}
        if differing:
            self.warn(
                f'The bags of {robot.name} were recorded with different {", ".join(sorted(differing))}, and {path} is '
                'used for all; choose with --set, or give one bag at a time.'
            )
        return latest

    def _note(self, name: str, recorded: Mapping[str, object]) -> None:
        if not recorded:
            return
        self.recorded[name] = now = {key: value for key, _, value in walk(self(name)) if key in recorded}
        listed = ', '.join(
            f'{key} = {_shown(now[key])}' + (f' as given, not {_shown(value)}' if now[key] != value else '')
            for key, value in recorded.items()
        )
        self.notes[name] = f'It uses the parameters recorded in its {PARAMETER_FILE}: {listed}.'
        self._say(f'{name}: {self.notes[name]}')


def _recorded_file(bag: Bag) -> Path | None:
    folder = bag.path if bag.path.is_dir() else bag.path.absolute().parent
    if not bag.path.is_dir() and not (bag.path.name.startswith(folder.name) or (folder / 'metadata.yaml').exists()):
        return None  # a loose file, among others that have nothing to do with it
    # A replay whose results went into its own bag's folder leaves a file of this name too.
    return (
        folder / PARAMETER_FILE if (folder / PARAMETER_FILE).exists() and not (folder / 'curves.csv').exists() else None
    )


def _shown(value: object) -> str:
    return str(list(value) if isinstance(value, tuple) else value)
