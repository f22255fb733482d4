import pytest

from d4l_ros.nodes.d4l import D4lNode
from d4l_ros.nodes.dmd_tracker import TrackerNode

GRIDS = ('slip/map', 'slip/confidence', 'slip/cost_mask', 'slip/speed_mask', 'slip/felt')
RELEASED = {
    D4lNode: {
        **dict.fromkeys(GRIDS, 'OccupancyGrid'),
        'slip/overlay': 'Image',
        'slip/overlay/compressed': 'CompressedImage',
        'slip/status': 'SlipStatus',
        'radio/tx': 'Block',
        '/diagnostics': 'DiagnosticArray',
        **dict.fromkeys(('d4l/save', 'd4l/load', 'd4l/reset'), 'Trigger'),
        'd4l/pause': 'SetBool',
        'd4l/undo': 'Undo',
    },
    TrackerNode: {
        'traction': 'Traction',
        'scene/anomalies': 'Anomalies',
        'scene/estimate': 'Image',
        'scene/residual': 'Image',
        '/diagnostics': 'DiagnosticArray',
    },
}


@pytest.mark.parametrize('node_type', RELEASED)
def test_the_topics_and_services_of_earlier_releases_keep_their_names_and_types(ros, node_type):
    node = ros.add(node_type, 'husky')
    offered = {each.topic_name.removeprefix('/husky/'): each.msg_type.__name__ for each in node.publishers}
    offered |= {each.srv_name: each.srv_type.__name__ for each in node.services}
    assert RELEASED[node_type].items() <= offered.items()
