import subprocess

from radio_helpers import loopback_addresses


def test_a_node_finds_its_inputs_through_a_discovery_server_without_a_terminal(ros, monkeypatch):
    (address,) = loopback_addresses(['server']).values()
    host, port = address.split(':')
    # As Clearpath's setup.bash leaves them under systemd.
    monkeypatch.setenv('ROS_DISCOVERY_SERVER', address)
    monkeypatch.setenv('ROS_SUPER_CLIENT', 'False')
    with subprocess.Popen(['fast-discovery-server', '-i', '0', '-l', host, '-p', port]) as server:
        try:
            ros.start('simulator', parameters={'robots': 1, 'speed': 0.1})
            tracker = ros.start('dmd_tracker', 'a200_0001')
            ros.wait_for(lambda: 'Taking odometry' in tracker.log())
            assert 'dmd_tracker' not in ros.node.get_node_names(), 'it was found without the server'
        finally:
            server.terminate()
