"""What a running learner does with new parameters, and without its camera."""

from d4l_ros.parameters import Parameters, override
from d4l_ros.robot.robot import Robot
from d4l_ros.sim.camera import Camera
from d4l_ros.sim.grounds import sample_grounds
from d4l_ros.sim.robot import Husky, SimulatedRobot
from d4l_ros.sim.routes import steady
from d4l_ros.sim.world import World
from d4l_ros.values import Image, LabelledPatches


def robot(ground, route):
    return SimulatedRobot('husky', World.of_bands([ground], seed=1), route, Husky(camera=Camera(212, 120)))


def test_a_new_threshold_decides_the_next_labels():
    on_ice, core = robot(sample_grounds()[0].slipping_as('ice'), steady(0.3, 0.4)), Robot('husky', Parameters())

    def labels(seconds):
        outputs = (output for reading in on_ice.run(seconds) for output in core.receive(reading))
        return {output.label.slip for output in outputs if isinstance(output, LabelledPatches)}

    assert labels(10) == {True}
    core.tune(override(Parameters(), {'labels.firm_effort': 4}))
    labels(1)  # some had been judged already
    assert labels(2) == {False}


def test_a_robot_whose_camera_dies_stays_slow_wherever_it_goes():
    parameters = override(Parameters(), {'map.lifetime': 2})
    driving, core = robot(sample_grounds()[0], steady(1.0, 0)), Robot('husky', parameters)
    for second in range(14):
        for reading in driving.run(1):
            if second < 2 or not isinstance(reading, Image):
                core.receive(reading)
        mask = core.maps().speed
        row, column = (
            int((at - edge) // mask.resolution) for at, edge in zip(driving.pose[1::-1], mask.origin[::-1], strict=True)
        )
        assert mask.cells[row, column] >= 100 - parameters.map.unfamiliar_speed


def test_a_robot_is_advised_to_curve_only_while_it_can_learn():
    core = Robot('husky', Parameters())
    for reading in robot(sample_grounds()[0], steady(0.5, 0)).run(3):
        core.receive(reading)
    assert core.maps().advice.cells.max() > 0
    core.paused = True
    assert core.maps().advice.cells.max() == -1
