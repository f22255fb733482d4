from nav_msgs.msg import OccupancyGrid
from rcl_interfaces.srv import SetParameters
from rclpy.parameter import Parameter

from d4l_ros.nodes.base import LATCHED
from d4l_ros.nodes.d4l import D4lNode
from d4l_ros.parameters import Parameters, override, walk


def refusal(ros, name, value):
    """Through the service that `ros2 param set` calls."""
    change = Parameter(name, value=value).to_parameter_msg()
    (result,) = ros.call(SetParameters, '/a200_0001/D4lNode/set_parameters', parameters=[change]).results
    return None if result.successful else result.reason


def test_costs_speeds_and_thresholds_can_be_set_and_nothing_else(ros):
    node = ros.add(D4lNode, 'a200_0001')
    live = {name for name, _, _ in walk(Parameters()) if not node.describe_parameter(name).read_only}
    changes = {
        'map.slip_cost': 99,
        'map.unfamiliar_cost': 10.0,
        'map.slip_speed': 20,
        'map.unfamiliar_speed': 80,
        'map.speed_margin': 2,
        'labels.gamma': 1,
        'labels.min_yaw_rate': 0.3,
        'labels.firm_effort': 12,
        'labels.min_effort': 0.5,
        'labels.max_wheelspin': 0.5,
        'labels.ice_possible': False,
    }
    assert live == changes.keys()
    assert [refusal(ros, *change) for change in changes.items()] == [None] * len(changes)

    assert 'between 1 and 100' in refusal(ros, 'map.slip_speed', 0)
    assert 'whole number' in refusal(ros, 'map.slip_cost', 0.5)
    for value in (float('nan'), 'high', True, [0.1], None):
        assert refusal(ros, 'labels.gamma', value)
    assert 'read-only' in refusal(ros, 'map.resolution', 0.1)
    assert node.parameters == override(Parameters(), changes)
    assert node.get_parameter('labels.gamma').value == 1


def test_a_new_speed_and_cost_reach_the_masks(ros):
    settings = {'labels.enabled': False, 'node.mask_rate': 5}
    ros.add(D4lNode, 'a200_0001', settings)
    ros.start('simulator', parameters={'robots': 1})
    cost, speed = (ros.collect(OccupancyGrid, f'/a200_0001/slip/{name}_mask', LATCHED) for name in ('cost', 'speed'))
    ros.wait_for(lambda: cost and speed and (max(cost[-1].data), max(speed[-1].data)) == (-1, 50))
    assert refusal(ros, 'map.unfamiliar_cost', 77) is refusal(ros, 'map.unfamiliar_speed', 40) is None
    ros.wait_for(lambda: (max(cost[-1].data), max(speed[-1].data)) == (77, 60))
