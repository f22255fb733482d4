import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticArray
from nav_msgs.msg import OccupancyGrid
from sensor_msgs.msg import Image
from visualization_msgs.msg import MarkerArray

from d4l_ros.nodes.base import LATCHED
from d4l_ros.nodes.conversions import grid_message, msg, stamp_ns_of
from d4l_ros.values import Grid

ROBOT = 'a200_0001'


def test_it_tracks_a_simulated_robot_without_a_learner_and_uses_a_map_once_there_is_one(ros):
    tracker = ros.start('dmd_tracker', ROBOT, {'scene.min_contrast': 1, 'use_sim_time': True})
    traction = ros.collect(msg.Traction, f'/{ROBOT}/traction')
    scenes = ros.collect(msg.Anomalies, f'/{ROBOT}/scene/anomalies')
    estimates, residuals = (ros.collect(Image, f'/{ROBOT}/scene/{name}') for name in ('estimate', 'residual'))
    markers = ros.collect(MarkerArray, f'/{ROBOT}/debug/anomalies')
    diagnostics = ros.collect(DiagnosticArray, '/diagnostics')
    ros.wait_for(lambda: diagnostics)
    assert 'No yaw rate' in diagnostics[0].status[0].message

    ros.start('simulator', parameters={'robots': 1, 'speed': 2, 'wait_for_learners': True})
    ros.wait_for(lambda: len(traction) > 80 and len(scenes) > 8 and estimates and residuals)
    last = traction[-1]
    assert last.header.frame_id == 'base_link' and last.horizon == 1 and last.map_weight == 0
    assert len(last.experts) == len(last.weights) and sum(last.weights) == pytest.approx(1)
    assert np.nanmedian([m.loss for m in traction]) < 0.2 * np.nanvar([m.measured_yaw_rate for m in traction])
    assert estimates[-1].encoding == 'mono8' and np.std(estimates[-1].data) > 10
    assert np.median(residuals[-1].data) == 128
    ros.wait_for(lambda: all(status.message == 'Tracking.' for status in diagnostics[-1].status))

    maps = ros.node.create_publisher(OccupancyGrid, f'/{ROBOT}/slip/map', LATCHED)
    stripes = np.tile(np.repeat(np.array([0, 100], np.int8), 2), (200, 100))

    def publish_map():
        maps.publish(grid_message(Grid(stamp_ns_of(traction[-1]), 'odom', (-10, -50), 0.5, stripes)))

    ros.wait_for(lambda: traction[-1].map_weight > 0.1 and markers, publish_map, period=0.5)
    anomaly = ros.wait_for(lambda: [scene.anomalies[0] for scene in scenes if scene.anomalies])[0]
    assert 0.5 < anomaly.x < 4
    assert tracker.stop() == 0
