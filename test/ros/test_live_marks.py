import json

from geometry_msgs.msg import Point

from d4l_ros.files.checkpoint import CHECKPOINT
from d4l_ros.nodes.d4l import D4lNode
from d4l_ros.nodes.persistence import srv
from d4l_ros.parameters import Parameters
from d4l_ros.robot.robot import Robot


def test_a_mark_is_saved_at_once_and_a_file_is_read_at_the_start(ros, tmp_path):
    path, corner = tmp_path / 'marks.geojson', [-80.54, 43.47]
    path.write_text(json.dumps({'type': 'Polygon', 'coordinates': [[corner, [-80.5399, 43.47], [-80.54, 43.4701]]]}))
    ros.add(D4lNode, 'husky', {'map.marks_file': str(path)})

    def mark(x, y, **request):
        return ros.call(srv.Mark, '/husky/d4l/mark', points=[Point(x=x, y=y)], radius=1.0, **request)

    assert 'does not know where it is' in mark(3.0, 0.0).message
    assert mark(10.0, 50.0, frame='wgs84').success
    saved = Robot('husky', Parameters())
    saved.restore(CHECKPOINT.read(tmp_path / 'd4l' / 'default' / 'husky' / 'checkpoint.npz'))
    assert len(saved.team.marks()) == 2
    assert [mark(*corner, frame='wgs84', remove=True).success for _ in range(2)] == [True, False]
