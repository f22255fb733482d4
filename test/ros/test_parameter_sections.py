import itertools

from rclpy.node import Node

from d4l_ros.files.parameter_sections import Section

NAMESPACES = ['', 'husky', 'big_husky', 'husky_2', 'fleet/husky', 'husky/front', 'a/b/husky']
PATTERNS = [
    f'{root}{"/".join([*above, node])}'
    for count in range(3)
    for above in itertools.product(['husky', 'fleet', '*', '**'], repeat=count)
    for node in ('d4l', '*', '**')
    for root in (['/', ''] if count else ['/'])
]


def test_sections_match_the_nodes_that_ros_gives_them_to(ros, tmp_path):
    for namespace in NAMESPACES:
        lines = [f'"{pattern}":\n  ros__parameters:\n    p{number}: 1' for number, pattern in enumerate(PATTERNS)]
        (tmp_path / 'p.yaml').write_text('\n'.join(lines))
        node = Node(
            'd4l',
            namespace=namespace,
            context=ros.node.context,
            cli_args=['--ros-args', '--params-file', str(tmp_path / 'p.yaml')],
            automatically_declare_parameters_from_overrides=True,
        )
        given = [pattern for number, pattern in enumerate(PATTERNS) if node.has_parameter(f'p{number}')]
        node.destroy_node()
        assert [pattern for pattern in PATTERNS if Section(pattern).matches(namespace, ['d4l'])] == given
        assert 0 < len(given) < len(PATTERNS)
