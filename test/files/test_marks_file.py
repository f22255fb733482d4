import json

import numpy as np
import pytest

from d4l_ros.errors import InputError
from d4l_ros.files.marks_file import load_marks
from d4l_ros.sensing.geodesy import to_metres

DEGREES = [[-80.54, 43.47], [-80.5399, 43.47], [-80.5399, 43.4701], [-80.54, 43.47]]
METRES = to_metres('utm_17N', np.array(DEGREES))


def layer(kind, coordinates, crs=None, properties=None):
    feature = {'type': 'Feature', 'properties': properties, 'geometry': {'type': kind, 'coordinates': coordinates}}
    named = {'crs': {'type': 'name', 'properties': {'name': f'urn:ogc:def:crs:{crs}'}}} if crs else {}
    return json.dumps({'type': 'FeatureCollection', **named, 'features': [feature]})


@pytest.mark.parametrize(
    'text',
    [
        layer('Polygon', [DEGREES]),
        '\ufeff' + layer('MultiPolygon', [[[[*point, 310] for point in DEGREES]]], 'OGC:1.3:CRS84'),
        layer('Polygon', [DEGREES], 'EPSG::4326'),
        layer('Polygon', [METRES.tolist()], 'EPSG::32617'),
        layer('Polygon', [METRES.tolist()], properties={'frame': 'utm_17N'}),
        json.dumps({'type': 'Polygon', 'coordinates': [DEGREES]}),
    ],
)
def test_each_way_to_save_a_polygon_gives_the_same_place(tmp_path, text):
    (tmp_path / 'marks.geojson').write_text(text, encoding='utf-8')
    (area,) = load_marks(tmp_path / 'marks.geojson')
    assert area.frame == 'utm_17N'
    np.testing.assert_allclose(area.rings, [METRES], atol=0.01, rtol=0)


@pytest.mark.parametrize(
    'text, cause',
    [
        ('SQLite format 3', 'not JSON'),
        ('[]', 'not GeoJSON'),
        (layer('Point', DEGREES[0]), 'feature 1: It is no polygon'),
        (layer('Polygon', DEGREES), 'not rings'),
        (layer('Polygon', []), 'three corners'),
        (layer('Polygon', [METRES.tolist()]), 'does not exist in wgs84'),
        (layer('Polygon', [DEGREES], 'EPSG::1'), 'crs is unknown'),
    ],
)
def test_a_mistake_is_named(tmp_path, text, cause):
    (tmp_path / 'marks.geojson').write_text(text)
    with pytest.raises(InputError, match=cause):
        load_marks(tmp_path / 'marks.geojson')
