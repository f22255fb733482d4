import collections

import numpy as np
from PIL import Image

from d4l_ros.bags.recording import open_recordings
from d4l_ros.files.checkpoint import load_model
from d4l_ros.nodes.conversions import msg
from d4l_ros.offline.replay import Replay
from d4l_ros.parameters import Parameters, override
from d4l_ros.sim.grounds import sample_grounds
from d4l_ros.values import LabelledPatches

ROBOT = 'a200_0001'


def replayed(bag, settings):
    """The patches that a replay labels, and whether each was labelled slip."""
    parameters, outputs = override(Parameters(), settings), []
    replay = Replay(open_recordings([bag], lambda _: parameters), lambda _: parameters)
    collections.deque(replay.run(lambda _, output: outputs.append(output)), maxlen=0)
    labelled = [output for output in outputs if isinstance(output, LabelledPatches)]
    patches = np.concatenate([output.patches for output in labelled])
    return patches, np.concatenate([np.full(len(output.patches), output.label.slip) for output in labelled])


def is_ice(patches):
    return patches.mean(axis=(1, 2, 3)) > 170  # the gravel is mid grey


def test_real_nodes_learn_ice_from_the_motor_currents_and_so_does_a_replay(ros, tmp_path):
    gravel, _, _, white, _ = sample_grounds()
    (tmp_path / 'grounds').mkdir()
    for name, ground in (('gravel', gravel), ('ice', white)):
        Image.fromarray(ground.photo).save(tmp_path / 'grounds' / f'{name}.png')
    settings = {'use_sim_time': True, 'node.recording_folder': str(tmp_path / 'bags'), 'node.recorded_image_rate': 5}
    statuses = ros.collect(msg.SlipStatus, f'/{ROBOT}/slip/status')
    core, recorder = ros.start('d4l_node', ROBOT, settings), ros.start('recorder', ROBOT, settings)
    ros.wait_for(lambda: 'Recording to' in recorder.log() and ros.node.count_publishers(f'/{ROBOT}/slip/status'))
    world = {'robots': 1, 'speed': 4, 'textures': str(tmp_path / 'grounds'), 'wait_for_learners': True}
    simulator = ros.start('simulator', parameters=world)
    ros.wait_for(lambda: any(min(s.slip_labels, s.grip_labels) >= 30 and s.steps > 150 for s in statuses[-1:]))
    assert [node.stop() for node in (simulator, core, recorder)] == [0, 0, 0]
    assert f'Taking effort from /{ROBOT}/platform/mcu/status/power.' in core.log()

    (bag,) = (tmp_path / 'bags').iterdir()
    patches, slip = replayed(bag, {})
    ice = is_ice(patches)
    probability, _ = load_model(tmp_path / 'd4l' / 'default' / ROBOT / 'model.npz').predict(patches)
    for says_slip in (slip, probability > 0.5):  # the replay's labels, and what the live node learnt
        assert says_slip[ice].mean() > 0.8
        assert says_slip[~ice].mean() < 0.2

    patches, slip = replayed(bag, {'topics.effort': 'none'})
    assert slip[is_ice(patches)].mean() < 0.1, 'something other than the currents shows this ice'
