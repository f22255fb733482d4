import runpy
from pathlib import Path
from xml.etree import ElementTree

import d4l_ros
from d4l_ros.files.parameter_file import load_parameters
from d4l_ros.parameters import Parameters, walk

ROOT = Path(__file__).resolve().parents[2]


def test_the_parameter_file_and_page_are_current():
    for name, text in runpy.run_path(str(ROOT / 'dev/write_parameters.py'))['files']().items():
        assert (ROOT / name).read_text(encoding='utf-8') == text, f'{name} is out of date; run `make parameters`'


def test_the_parameter_file_gives_the_defaults_and_the_page_lists_them_all():
    assert load_parameters(ROOT / 'config/d4l.yaml') == Parameters()
    page = (ROOT / 'docs/parameters.md').read_text(encoding='utf-8')
    assert [name for name, _, _ in walk(Parameters()) if f'`{name}`' not in page] == []


def test_colcon_and_pip_build_the_same_version():
    assert ElementTree.parse(ROOT / 'package.xml').findtext('version') == d4l_ros.__version__
