import copy
from html.parser import HTMLParser

import pytest

from d4l_ros.report.report import render_report
from d4l_ros.report.robot_log import Moment, RobotLog


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.addresses, self.pictures, self.text = set(), [], [], ''
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.addresses += [value for name, value in attributes if name in ('src', 'href')]
        self.pictures += [value for name, value in attributes if name == 'alt']

    def handle_data(self, data):
        self.text += data


@pytest.fixture
def run(replayed, bags):
    return replayed(*bags)


def test_the_report_tells_the_whole_story_and_needs_no_other_file(run):
    page = Page((run.out / 'report.html').read_text(encoding='utf-8'))
    assert all(address.startswith('data:image/') for address in page.addresses)
    assert not page.tags & {'script', 'link'}
    for title in ('Accuracy.', 'Loss.', 'Calibration.', 'Disagreement.', 'Radio use.', 'Best slip.', 'Worst slip.'):
        assert page.pictures.count(title) == 1
    for title in ('Map.', 'Dictionary.', 'Best grip.', 'Worst grip.'):
        assert page.pictures.count(title) == 2
    assert all(words in page.text for words in ('Link health', 'Traction', 'Scene'))
    assert f'{run.summary["radio"]["bytes_sent"]:,} bytes' in page.text


def test_names_stay_text(run):
    name = '"><script>alert(1)</script>&amp; $\\frac$ 雪'
    summary = copy.deepcopy(run.summary)
    robot = summary['robots']['a200_0001']
    robot.update(warnings=[name], topics={'image': [name]}, links={name: robot['links']['a200_0002']})
    summary.update(robots={name: robot}, calibration_error=None)
    log = RobotLog(name)
    log.moments.append(Moment(*[1] * len(Moment._fields)))
    page = Page(render_report(summary, [log]))
    assert 'script' not in page.tags
    assert page.text.count(name) == 8
