import ast

import pytest

from d4l_ros.errors import InputError
from d4l_ros.launching import plan
from d4l_ros.launching.arguments import definitions, misspellings, read_arguments
from d4l_ros.parameters import launch


def defaults(arguments_type):
    return {name: str(definition.default) for name, definition in definitions(arguments_type).items()}


@pytest.mark.parametrize('name', ['husky', 'monitor', 'replay', 'sim'])
def test_a_launch_file_joins_its_plan_to_its_arguments_whose_defaults_survive_as_text(pytestconfig, name):
    tree = ast.parse((pytestconfig.rootpath / 'launch' / f'{name}.launch.py').read_text())
    (call,) = (node for node in ast.walk(tree) if isinstance(node, ast.Call))
    make_plan, arguments_type = getattr(plan, call.args[0].id), getattr(launch, call.args[1].id)
    assert make_plan.__name__ == f'plan_{name}'
    assert make_plan.__annotations__['arguments'] == arguments_type.__name__
    assert read_arguments(arguments_type, defaults(arguments_type)) == arguments_type()


def test_arguments_are_read_by_their_definitions():
    texts = defaults(launch.SimArguments) | {'rviz': 'True', 'speed': '2', 'out': 'false'}
    assert read_arguments(launch.SimArguments, texts) == launch.SimArguments(rviz=True, speed=2.0, out='false')
    with pytest.raises(InputError, match="robots is 'many'"):
        read_arguments(launch.SimArguments, texts | {'robots': 'many'})


def test_a_misspelt_argument_is_named_and_a_strangers_is_not():
    words = ['namespace:=a', 'param_file:=a.yaml', 'setup_path:=/etc/clearpath']
    (sentence,) = misspellings(launch.HuskyArguments, words)
    assert 'did you mean params_file?' in sentence
