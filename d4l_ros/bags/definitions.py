"""The message types with which bags are read and written, Clearpath's included, whatever is installed."""

from __future__ import annotations

import functools
import re
from contextlib import suppress

from rosbags.typesys import Stores, get_types_from_idl, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from d4l_ros.messages.effort import HUSKY_STATUS, LYNX, POWER

TF_MESSAGE = 'tf2_msgs/msg/TFMessage'
MAX_DEFINITION_LENGTH = 2**16  # Clearpath's longest has 4,000 characters


def joined(definitions: dict[str, str]) -> str:
    """One definition as bags hold it, from a type's own and then those of the types within it."""
    (_, own), *nested = definitions.items()
    return own + ''.join(f'\n{"=" * 80}\nMSG: {name}\n{fields}' for name, fields in nested)


def _fields(**names_by_type: str) -> str:
    return ''.join(f'{kind} {name}\n' for kind, names in names_by_type.items() for name in names.split())


def _power(flags: str) -> str:
    return f'std_msgs/Header header\n{_fields(int8=flags)}float32[] measured_voltages\nfloat32[] measured_currents'


def _lynx(measures: str) -> str:
    driver = _fields(uint8='can_id', string='joint_name', float32=measures)
    return joined({LYNX: 'std_msgs/Header header\nLynxFeedback[] drivers', 'clearpath_motor_msgs/LynxFeedback': driver})


# The layouts of Clearpath's releases, the newest first, for files that hold no definitions: Humble's sqlite3 bags, and
# any that was cut short. A message must fill a layout to its last byte, so a wrong one fails rather than misreads.
RELEASED = {
    POWER: (
        _power('shore_power_connected battery_connected power_12v_user_nominal charger_connected charging_complete'),
        _power('shore_power_connected battery_connected power_12v_user_nominal charging_complete'),
    ),
    LYNX: (_lynx('current voltage velocity travel'), _lynx('current voltage velocity')),
    HUSKY_STATUS: (
        'std_msgs/Header header\n'
        + _fields(
            uint32='uptime',
            float64='ros_control_loop_freq mcu_and_user_port_current left_driver_current right_driver_current '
            'battery_voltage left_driver_voltage right_driver_voltage '
            'left_driver_temp right_driver_temp left_motor_temp right_motor_temp',
        )
        + _fields(
            uint16='capacity_estimate',
            float64='charge_estimate',
            bool='timeout lockout e_stop ros_pause no_battery current_limit',
        ),
    ),
}


@functools.cache
def standard_types(ros1: bool = False) -> Typestore:
    """Those that we read are the same in every release, so a bag's own definitions of them are never needed."""
    store = get_typestore(Stores.ROS1_NOETIC if ros1 else Stores.ROS2_HUMBLE)
    if TF_MESSAGE not in store.types:
        store.register(get_types_from_msg('geometry_msgs/TransformStamped[] transforms', TF_MESSAGE))
    return store


def types_with(type_name: str, definition: str, ros1: bool = False) -> Typestore:
    """A new store with this one type, and the header that it may need. The definition is in msg or IDL form."""
    if '\nIDL: ' in definition:
        parts = re.split(r'={80}\nIDL: .*\n', re.sub(r'(?m)^#include.*', '', definition))[1:]
        types = {name: fields for part in parts for name, fields in get_types_from_idl(part).items()}
    else:
        types = get_types_from_msg(definition, type_name)
    standard = standard_types(ros1).fielddefs
    store = get_typestore(Stores.EMPTY)
    store.register(types | {name: standard[name] for name in ('std_msgs/msg/Header', 'builtin_interfaces/msg/Time')})
    return store


@functools.lru_cache(maxsize=64)
def readers_of(type_name: str, definition: str, ros1: bool) -> list[Typestore]:
    """The stores to try on a message, given the definition that its file holds, which may be empty."""
    if type_name not in RELEASED:
        return [standard_types(ros1)]
    if 0 < len(definition) <= MAX_DEFINITION_LENGTH:
        with suppress(Exception):  # the parsers raise many kinds
            return [types_with(type_name, definition, ros1)]
    return [types_with(type_name, released, ros1) for released in RELEASED[type_name]]
