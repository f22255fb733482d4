import numpy as np
import pytest
from looks import LAYOUT, started, summary, wait

from d4l_ros.learning.evidence.joining import joined
from d4l_ros.learning.evidence.knowledge import Evidence
from d4l_ros.learning.evidence.log import Entry, Subject
from d4l_ros.learning.evidence.thinning import ROOM
from d4l_ros.mapping.layers import Strokes, Window
from d4l_ros.robot.slip_reports import SiteContact
from d4l_ros.robot.team import Team
from d4l_ros.sensing.geodesy import to_degrees, to_metres, utm_frame
from d4l_ros.values import Roster


def skid(team, points, frame='map'):
    for point in points:
        wait(team, 0.2)
        team.report([SiteContact(frame, np.array(point, float), True, 0.0, None)])


def ends_of(team, frame='map'):
    return np.array([report.ends for report in team.reports(frame)])


def test_a_winding_skid_takes_few_reports_which_cover_it():
    team, x = started(), np.arange(0, 20, 0.1)
    track = np.column_stack([x, np.sin(x)])
    skid(team, [(-50, 0), *track])  # the first is a lone bump
    ends = ends_of(team)
    assert 7 <= len(ends) <= 14
    assert ends[..., 0].min() > -1
    window = Window.around(track, 0.1)
    painted = Strokes(ends, np.ones(len(ends)), np.full(len(ends), 0.6)).painted(window)
    columns, rows = (np.floor(track / 0.1).astype(int) - window.corner).T
    assert painted[rows, columns].all()


def test_reports_are_bounded_and_laps_do_not_crowd_out_other_places():
    team, room = started(), ROOM[Subject.PLACE]
    skid(team, [(-50, 0), (-49.5, 0)])
    for _ in range(room + 10):
        wait(team, 100)
        skid(team, [(0, 0), (0.5, 0)])
    team.review()
    assert (ends_of(team)[..., 0].min(), len(ends_of(team)), team.findings('map')) == (-50, 2, [])
    for x in range(1, room + 1):
        skid(team, [(10 * x, 0), (10 * x + 0.5, 0)])
    team.review()
    assert (len(ends_of(team)), ends_of(team).max()) == (room * 4 // 5, pytest.approx(10 * room + 0.5))
    assert [finding.name for finding in team.findings('map')] == ['slip_reports_full']


def test_teammates_on_either_side_of_a_zones_border_mean_the_same_place():
    west, east = utm_frame(5.9999, -47.0), utm_frame(6.0001, -47.0)
    assert (west, east, utm_frame(6.0001, -47.0, [west])) == ('utm_31S', 'utm_32S', 'utm_31S')
    team, start = started(), to_metres(west, np.array([[6.0, -47.0]]))[0]
    skid(team, [start, start + 0.5], west)
    assert to_degrees(east, ends_of(team, east)[0])[0] == pytest.approx((6, -47), abs=2e-6)


def test_another_sites_map_frame_is_not_ours():
    pair = Roster.complete(['a', 'b'])
    teller = started('a', pair)
    skid(teller, [(0, 0), (0.5, 0)])
    for frame, site in (('map', 'quarry'), ('utm_17N', 'site')):
        hearer = Team('b', site, pair, LAYOUT)
        hearer.receive(summary(teller, 'a', 'b'))
        assert (hearer.reports(frame), hearer.findings(frame)[0].name) == ([], 'slips_in_other_frame')


def test_a_merge_keeps_every_days_places_but_those_of_a_robot_that_it_is_without():
    days = started(), started()
    for east, day in enumerate(days):
        for x in range(0, 200, 10):
            skid(day, [(1000 * east + x, 0), (1000 * east + x + 0.5, 0)])
    for without, count in (((), 40), (('a',), 0)):
        heir = started('b')
        heir.take_up(joined([day.snapshot() for day in days], without))
        assert len(heir.reports('map')) == count


@pytest.mark.filterwarnings('error::RuntimeWarning')
def test_any_bytes_are_harmless():
    rng, hearer = np.random.default_rng(0), started('b')
    bodies = (bytes([0, 0, 16 + number % 16]) + rng.bytes(8) for number in range(700))  # all on the Earth
    hearer.take_up(Evidence(tuple(Entry('a', Subject.PLACE, *each, 0.0) for each in enumerate(bodies))))
    hearer.review()
    ends = ends_of(hearer, 'utm_17N')
    assert len(ends) > 20
    window = Window(np.array([2_685_000, 24_065_000]), np.array([150, 150]), 0.2)
    assert not Strokes(ends, np.ones(len(ends)), np.ones(len(ends))).painted(window).any()
