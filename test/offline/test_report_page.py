"""The report, in a real browser. `make test` installs one."""

import copy
import csv
import shutil
from dataclasses import replace

import numpy as np
import pytest
from playwright.sync_api import sync_playwright

from d4l_ros.bags.writer import write_bag
from d4l_ros.report.grounds import Grounds
from d4l_ros.report.report import render_report
from d4l_ros.report.robot_log import Moment, RobotLog
from d4l_ros.report.sections._scrubber import REASONS
from d4l_ros.values import SECOND, Reason

FIRST, OTHER = 'a200_0001', 'a200_0002'


@pytest.fixture(scope='module')
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which('chromium'), args=['--disable-gpu'])


@pytest.fixture
def visit(browser):
    """Opens a file. The test fails if the page reports an error, or asks for anything else."""
    context, complaints = browser.new_context(offline=True), []

    def visit(path, width=1280):
        page = context.new_page()
        page.set_viewport_size({'width': width, 'height': 900})
        page.on('pageerror', complaints.append)
        page.on('console', lambda message: complaints.append(message.text))
        page.on('request', lambda request: request.url == path.as_uri() or complaints.append(request.url))
        page.goto(path.as_uri())
        return page

    yield visit
    context.close()
    assert not complaints


@pytest.fixture
def run(replayed, bags):
    return replayed(*bags)


def test_it_answers_the_three_questions_in_order_and_fits_a_phone(visit, run):
    page = visit(run.out / 'report.html', width=340)
    questions = ['What did the team learn?', 'Why does it say that here?', 'Why did it not learn more?']
    assert page.locator('h2').all_inner_texts()[:3] == questions
    for summary in page.locator('#details summary').all():
        summary.click()
    assert page.evaluate('document.documentElement.scrollWidth') == 340
    assert page.evaluate('[...document.images].every((image) => image.naturalWidth)')
    assert page.locator('#learned svg.map').count() == 2
    for robot in run.summary['robots'].values():
        assert robot['driving']['sentence'] in page.inner_text('#losses')
    for words in ('Accuracy.', 'Calibration.', 'Yaw rate.', 'Scene.', f'{run.summary["radio"]["bytes_sent"]:,} bytes'):
        assert words in page.inner_text('#details')


def test_it_opens_on_a_robot_that_knows_slippery_ground_which_only_its_teammate_felt(visit, replayed, drives, tmp_path):
    """The follower comes to the teacher's snow after the teacher has left it, and stops short of it."""

    def part(seconds, delay):
        readings, delay_ns = drives[FIRST], delay * SECOND
        kept = (each for each in readings if each.received_ns < readings[0].received_ns + seconds * SECOND)
        return [replace(r, stamp_ns=r.stamp_ns + delay_ns, received_ns=r.received_ns + delay_ns) for r in kept]

    write_bag(tmp_path / 'teacher', 'teacher', part(15, 0))
    write_bag(tmp_path / 'follower', 'follower', part(5.5, 25))
    page = visit(replayed(tmp_path / 'teacher', tmp_path / 'follower', '--shared-clock').out / 'report.html')
    card = page.locator('article.slip')
    told, felt = (row.split('\t') for row in card.locator('tr').all_inner_texts()[1:])
    assert (told[:2], told[2].split()[0], felt[0]) == (['follower', 'never'], 'slippery', 'teacher')
    assert felt[1].endswith(' s') and 'traction' in card.inner_text()

    assert (page.input_value('#robot'), page.inner_text('#answer h3')) == ('follower', 'Slippery')
    for words in ('teacher slipped on it, first at', 'follower had not felt such ground itself'):
        assert words in page.inner_text('#answer')
    assert page.locator('#answer img').count() == 1


def test_the_keyboard_moves_the_image_the_map_and_the_cues_together(visit, run):
    page = visit(run.out / 'report.html')
    page.focus('#robot')
    page.keyboard.press('Home')
    page.focus('#time')
    page.keyboard.press('Home')
    drawn = []
    for _ in range(3):
        for _ in range(7):
            page.keyboard.press('ArrowRight')
        pictures = [page.get_attribute(f'#{name} image', 'href') for name in ('camera', 'window')]
        drawn.append((*pictures, page.inner_html('#cues')))
    assert page.inner_text('#clock') == '21 s'
    assert all(len(set(part)) == 3 for part in zip(*drawn, strict=True))

    page.focus('#camera')
    corners = []
    for arrow in ('Up', 'Left', 'Down', 'Right'):
        page.keyboard.press(f'Arrow{arrow}')
        corners.append([float(page.locator('.chosen').first.get_attribute(axis)) for axis in 'xy'])
    assert np.sign(np.diff(corners, axis=0)).tolist() == [[-1, 0], [0, 1], [1, 0]]


def test_all_is_unknown_at_first_and_the_mouse_finds_a_moment_and_a_patch(visit, run, drives):
    page = visit(run.out / 'report.html')
    page.select_option('#robot', FIRST)
    page.fill('#time', '0')
    assert page.inner_text('#answer h3') == 'Unknown'
    assert 'had not yet learned of any' in page.inner_text('#answer')

    page.click('text=First slip')
    with (run.out / FIRST / 'labels.csv').open() as file:
        slip_ns = next(int(row['stamp_ns']) for row in csv.DictReader(file) if row['slip'] == '1')
    shown = float(page.inner_text('#clock').split()[0])
    assert shown == pytest.approx((slip_ns - drives[FIRST][0].stamp_ns) / SECOND, abs=0.7)

    chosen = page.locator('.chosen').first
    page.locator('#camera').scroll_into_view_if_needed()
    image = page.locator('#camera').bounding_box()
    x, y = image['x'] + 0.2 * image['width'], image['y'] + 0.9 * image['height']
    page.mouse.click(x, y)
    box = chosen.bounding_box()
    assert box['x'] <= x <= box['x'] + box['width'] and box['y'] <= y <= box['y'] + box['height']


def test_every_reason_has_a_sentence():
    assert set(REASONS) == set(Reason)


def test_names_stay_text(visit, run, tmp_path):
    name = '"></script><img src=x onerror=alert(1)><!--&amp; $\\frac$ 雪'
    summary = copy.deepcopy(run.summary)
    robot = summary['robots'][FIRST]
    robot.update(warnings=[name], topics={'image': [name]}, links={name: robot['links'][OTHER]}, tracker={})
    summary.update(robots={name: robot}, calibration_error=None)
    log = RobotLog(name, Grounds())
    log.moments.append(Moment(*[1] * len(Moment._fields)))
    (tmp_path / 'report.html').write_text(render_report(summary, [log], Grounds()), encoding='utf-8')
    page = visit(tmp_path / 'report.html')
    assert page.locator('img').count() == 0
    assert page.input_value('#robot') == page.evaluate('data.robots[0].name') == name
    assert page.inner_text('#answer') == 'No ground is in view.'
    assert name in page.inner_text('.warnings')
