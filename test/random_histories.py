"""Random histories of a team of three, and the promise of `docs/team.md` as a model that they are checked against.

The model knows the true time of everything. Of each robot it knows only what that robot must have heard: what it felt
itself, what its checkpoint held, and all that its teammates knew when they last talked it all through.
"""

import dataclasses
import itertools
import math

import numpy as np
from hypothesis import strategies as st
from looks import ASPHALT, SAND, TODAY_NS, started, summary, verdicts

from d4l_ros.learning.evidence.joining import joined
from d4l_ros.learning.evidence.knowledge import Evidence
from d4l_ros.robot.slip_reports import SiteContact
from d4l_ros.values import SECOND, Roster

NAMES = 'abc'
ROSTER = Roster.complete(list(NAMES))
GROUNDS = ASPHALT, SAND
PLACES = np.array([[0.0, 0], [20, 0], [40, 0], [60, 0]])  # the ground of each is GROUNDS[place % 2]
HOUR, YEAR = 3600, 365 * 86400
LATEST = 10  # s by which a block may be late
CONCURRENT, PATIENCE, PERISHED, UNDO_REACH = 60 + 2 * LATEST, 300, 6 * HOUR + 2 * LATEST, 5

names, places = st.sampled_from(NAMES), st.integers(0, len(PLACES) - 1)
calendars = st.sampled_from(['right', 'stood still', '1970', 'ahead', 'behind'])
pauses = st.sampled_from([15, 45, 400, HOUR, 7 * HOUR])
saves = st.integers(0, 3)  # counting back from the latest
EVENTS = st.one_of(
    st.tuples(st.just('slip'), names, places),
    st.tuples(st.just('grip'), names, places),
    st.tuples(st.just('frost'), st.permutations(NAMES), places),
    st.tuples(st.just('park'), pauses),
    st.tuples(st.just('talk'), st.lists(st.sampled_from(['heard', 'lost', 'late']), min_size=6, max_size=6)),
    st.tuples(st.just('settle'), st.sampled_from(['abc', 'ab', 'bc', 'ac'])),
    st.tuples(st.just('switch_off'), names),
    st.tuples(st.just('sleep'), st.permutations(NAMES), places, pauses, calendars),
    st.tuples(st.just('restart'), names, saves | st.none(), calendars),
    st.tuples(st.just('merge'), names, names, saves),
    st.tuples(st.just('set_calendar'), names, calendars),
    st.tuples(st.just('undo'), names, st.sampled_from([4, 30, math.inf])),
    st.tuples(st.just('pause'), names),
)
# Something to get wrong comes first, and at the end everyone must have heard everything that survives.
LESSONS = st.lists(st.tuples(st.sampled_from(['grip', 'slip']), names, places), min_size=1, max_size=3)
HISTORIES = st.builds(
    lambda first, rest: [*first, *rest, ('reunite',)], LESSONS, st.lists(EVENTS, min_size=4, max_size=12)
)


@dataclasses.dataclass(frozen=True)
class Lesson:
    author: str
    run: int
    place: int
    slip: bool
    time: float


@dataclasses.dataclass(frozen=True)
class Undo:
    lessons: frozenset


@dataclasses.dataclass
class Member:
    team: object
    run: int
    started: float
    offset: float  # s by which its calendar is wrong
    heard: set  # lessons and undos
    checked: tuple = ((), 0, 0)


class World:
    def __init__(self):
        self.time, self.runs, self.fooled = 0.0, itertools.count(), False
        self.lessons, self.maybe_undone, self.late = [], set(), []
        self.saves = {name: [] for name in NAMES}  # of arrays, what was heard, and the calendar
        self.members = {}
        for name in NAMES:
            self.restart(name, None, 'right')

    def play(self, history):
        for event, *arguments in history:
            getattr(self, event)(*arguments)
            for name, member in self.members.items():
                # Checking is most of the cost, and a robot that nothing has touched is as it was.
                if member.checked != (state := (member.team.snapshot().entries, len(member.heard), self.time // HOUR)):
                    self.check(name, member)
                    member.checked = state

    # The promise.

    def check(self, name, member):
        member.team.review()
        published = verdicts(member.team.evidence, GROUNDS)
        ages = {}
        for report in member.team.reports('map'):
            place = round(report.ends[0, 0] / 20)
            ages[place] = min(report.age, ages.get(place, math.inf))
        undone = {lesson for each in member.heard if isinstance(each, Undo) for lesson in each.lessons}
        possible = [lesson for lesson in self.lessons if lesson not in undone]
        sure = [lesson for lesson in possible if lesson in member.heard and lesson not in self.maybe_undone]
        grips = [lesson for lesson in possible if not lesson.slip]

        for slip in (lesson for lesson in sure if lesson.slip):
            if not any(grip.place == slip.place and grip.time > slip.time for grip in grips):
                # A slip that repeats one of the last minute is not reported again.
                assert ages.get(slip.place, math.inf) <= self.time - slip.time + 65, f'1: {name} lost {slip}'
            if published[slip.place % 2] == 'firm':
                alike = [grip for grip in grips if grip.place % 2 == slip.place % 2]
                assert any(grip.time > slip.time - CONCURRENT for grip in alike), f'3: {name} ignores {slip}'
                lifting = (grip.time > slip.time + PATIENCE * (grip.author != name) for grip in alike)
                assert slip.author != name or any(lifting), f'2: {name} disbelieves its own {slip}'
        for ground, verdict in enumerate(published):
            here = [lesson for lesson in possible if lesson.place % 2 == ground]
            fresh = [
                lesson for lesson in here if not lesson.slip and (self.time - lesson.time < PERISHED or self.fooled)
            ]
            assert verdict != 'firm' or fresh, f'4 and 5: {name} has no grip to call ground {ground} firm'
            if not any(lesson.slip for lesson in here):
                assert verdict != 'slippery', f'5: {name} has no slip to call ground {ground} slippery'
                just_now = any(each.run == member.run and each.time == self.time and each in sure for each in fresh)
                assert verdict == 'firm' or not just_now, f'4: {name} grips on ground {ground} in vain'
        assert set(ages) <= {lesson.place for lesson in possible if lesson.slip}, f'5: {name} reports an undone slip'

    # What can happen.

    def slip(self, name, place):
        self._drive(name, place, slip=True)

    def grip(self, name, place):
        self._drive(name, place, slip=False)

    def frost(self, names, place):
        """One robot slips for half a minute, and another then grips on that kind of ground at another place."""
        for _ in range(5):
            self._drive(names[0], place, slip=True, after=5.5)
        self.grip(names[1], (place + 2) % len(PLACES))
        self.settle(names[:2])

    def park(self, seconds):
        while self.late and self.late[0][0] < self.time + seconds:
            due, recipient, block = self.late.pop(0)
            seconds -= due - self.time
            self._set_time(due)
            recipient.receive(block)
        self._set_time(self.time + seconds)

    def talk(self, fates, among=NAMES):
        """One block over each link."""
        self.park(1.1)
        talking = [name for name in among if name in self.members and not self.members[name].team.paused]
        blocks = [summary(self.members[one].team, one, other) for one, other in itertools.permutations(talking, 2)]
        for block, fate in zip(blocks, fates, strict=False):
            if fate == 'heard':
                self.members[block.recipient].team.receive(block)
            elif fate == 'late':
                self.late.append((self.time + LATEST, self.members[block.recipient].team, block))
        return [self.members[name] for name in talking]

    def settle(self, among):
        """These talk until their logs are the same, which must not take long."""
        for _ in range(40):
            members = self.talk(['heard'] * 6, among)
            if len({frozenset(entry[:4] for entry in each.team.snapshot().entries) for each in members}) < 2:
                break
        else:
            raise AssertionError(f'1 to 5: the logs of {among} never agree')
        heard = set().union(*(member.heard for member in members))
        for member in members:
            member.heard = set(heard)

    def reunite(self):
        for name in NAMES:
            if name not in self.members:
                self.restart(name, 0, 'right')
            self.members[name].team.paused = False
        self.settle(NAMES)

    def switch_off(self, name):
        self._save(name)
        self.members.pop(name, None)

    def sleep(self, names, place, seconds, calendar):
        """One robot grips and is switched off. Another then slips on that kind of ground, and the first wakes."""
        self.grip(names[0], place)
        self.switch_off(names[0])
        self.slip(names[1], (place + 2) % len(PLACES))
        self.park(seconds)
        self.restart(names[0], 0, calendar)

    def restart(self, name, save, calendar):
        """From a checkpoint, or with `save` None from an empty disk."""
        self._save(name)
        saves = [] if save is None else self.saves[name][-1 - save :]
        self._start(name, calendar, *[(Evidence.from_arrays(arrays), *rest) for arrays, *rest in saves[:1]])

    def merge(self, name, other, save):
        """The robot starts from its latest model, merged with one of any robot."""
        self._save(name)
        self._save(other)
        files = self.saves[name][-1], self.saves[other][-1 - save :][0]
        merged = joined([Evidence.from_arrays(arrays) for arrays, *_ in files])
        self._start(name, 'right', (Evidence.from_arrays(merged.to_arrays()), files[0][1] | files[1][1], 0))

    def set_calendar(self, name, calendar):
        self.park(1)
        if member := self.members.get(name):
            member.offset = self._offset(calendar, self.time + member.offset)
            self._set_time(self.time)

    def undo(self, name, seconds):
        if member := self.members.get(name):
            self._save(name)  # an older checkpoint, which still holds the lesson
            member.team.undo(seconds)
            own = [lesson for lesson in self.lessons if lesson.author == name]
            recent = {lesson for lesson in own if self.time - lesson.time + 3 < seconds}
            member.heard.add(Undo(frozenset(recent & member.heard)))
            # Time stands still in files, so an undo may reach further into an earlier run than the calendar says.
            self.maybe_undone |= {
                lesson for lesson in own if lesson.run != member.run or self.time - lesson.time < seconds + UNDO_REACH
            }

    def pause(self, name):
        if member := self.members.get(name):
            member.team.paused = not member.team.paused

    def _drive(self, name, place, *, slip, after=12):
        self.park(after)
        if (member := self.members.get(name)) and not member.team.paused:
            for _ in range(9 if slip else 14):
                member.team.add_prototype(GROUNDS[place % 2][None], slip=slip)
            track = (PLACES[place] + (along, 0) for along in (0, 0.5))
            member.team.report(SiteContact('map', point, slip, 0.0, lambda *_: True) for point in track)
            self.lessons.append(Lesson(name, member.run, place, slip, self.time))
            member.heard.add(self.lessons[-1])

    def _save(self, name):
        if member := self.members.get(name):
            self.saves[name].append((member.team.snapshot().to_arrays(), set(member.heard), self.time + member.offset))

    def _start(self, name, calendar, file=None):
        evidence, heard, saved = file or (Evidence(), set(), self.time)
        run = next(self.runs)
        team = started(name, ROSTER, salt=str(run))
        team.take_up(evidence)
        self.members[name] = Member(team, run, self.time, self._offset(calendar, saved), set(heard))
        self._set_time(self.time)

    def _offset(self, calendar, last):
        # A calendar that goes on from its last reading hides a night, and nothing on the robot could tell.
        self.fooled |= calendar == 'stood still'
        offsets = {
            'stood still': last - self.time,
            '1970': -TODAY_NS / SECOND - self.time,
            'ahead': YEAR,
            'behind': -YEAR,
        }
        return offsets.get(calendar, 0.0)

    def _set_time(self, time):
        self.time = time
        for member in self.members.values():
            member.team.tick(round((time - member.started) * SECOND))
            member.team.date(TODAY_NS + round((time + member.offset) * SECOND))
