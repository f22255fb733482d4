import numpy as np
import pytest

from d4l_ros.learning.evidence.joining import joined
from d4l_ros.learning.evidence.ledger import PLACE_SLOTS
from d4l_ros.learning.evidence.places import Place
from d4l_ros.learning.evidence.store import EvidenceStore
from d4l_ros.mapping.layers import Strokes, Window
from d4l_ros.robot.slip_reports import SlipReports
from d4l_ros.sensing.geodesy import to_degrees, to_metres, utm_frame
from d4l_ros.values import Roster


def reports_of(name='a', frame='map', site='field', store=None):
    return SlipReports(name, site, store or EvidenceStore(name, Roster.complete(['a', 'b'])), frame)


def skid(reports, points):
    for point in points:
        reports.store.now += 0.2
        reports.slipped(np.array(point, float))


def test_a_winding_skid_takes_few_reports_which_cover_it():
    reports, x = reports_of(), np.arange(0, 20, 0.1)
    track = np.column_stack([x, np.sin(x)])
    skid(reports, [(-50, 0), *track])  # the first is a lone bump
    ends = reports.believed().ends
    assert 7 <= len(ends) <= 14
    assert ends[..., 0].min() > -1
    window = Window.around(track, 0.1)
    painted = Strokes(ends, np.ones(len(ends)), np.full(len(ends), 0.6)).painted(window)
    columns, rows = (np.floor(track / 0.1).astype(int) - window.corner).T
    assert painted[rows, columns].all()


def test_reports_are_bounded_and_laps_do_not_crowd_out_other_places():
    reports = reports_of()
    skid(reports, [(-50, 0), (-49.5, 0)])
    for _ in range(130):
        reports.store.now += 100
        skid(reports, [(0, 0), (0.5, 0)])
    assert (reports.believed().ends.min(), reports.crowded_out) == (-50, 0)
    for x in range(10, 1350, 10):
        skid(reports, [(x, 0), (x + 0.5, 0)])
    assert len(reports.believed().entries) == len(PLACE_SLOTS)
    assert reports.believed().ends.max() == pytest.approx(1340.5)
    assert reports.crowded_out


def test_teammates_on_either_side_of_a_zones_border_mean_the_same_place():
    west, east = utm_frame(5.9999, -47.0), utm_frame(6.0001, -47.0)
    assert (west, east, utm_frame(6.0001, -47.0, [west])) == ('utm_31S', 'utm_32S', 'utm_31S')
    teller = reports_of(frame=west)
    start = to_metres(west, np.array([[6.0, -47.0]]))[0]
    skid(teller, [start, start + 0.5])
    heard = reports_of('b', east, store=teller.store).believed().ends[0]
    assert to_degrees(east, heard)[0] == pytest.approx((6, -47), abs=2e-6)


def test_another_sites_map_frame_is_not_ours():
    teller = reports_of()
    skid(teller, [(0, 0), (0.5, 0)])
    for frame, site in (('map', 'quarry'), ('utm_17N', 'field')):
        hearer = reports_of('b', frame, site, teller.store)
        assert (hearer.believed().entries, hearer.strangers()) == ([], ['a'])


def test_a_merge_without_a_robot_takes_out_its_places():
    teller = reports_of()
    skid(teller, [(0, 0), (0.5, 0)])
    teller.store.review()
    for without, count in (((), 1), (('a',), 0)):
        assert sum(bool(Place.of(each.body)) for each in joined([teller.store.evidence], without).entries) == count


@pytest.mark.filterwarnings('error::RuntimeWarning')
def test_any_bytes_are_harmless():
    rng, hearer = np.random.default_rng(0), reports_of('b', 'utm_17N')
    for slot in PLACE_SLOTS:
        hearer.store.ledger.write('a', slot, bytes([0, 16 + slot % 16]) + rng.bytes(8), 0.0)  # all on the Earth
    ends = hearer.believed().ends
    assert len(ends) > 20
    window = Window(np.array([2_685_000, 24_065_000]), np.array([150, 150]), 0.2)
    assert not Strokes(ends, np.ones(len(ends)), np.ones(len(ends))).painted(window).any()
