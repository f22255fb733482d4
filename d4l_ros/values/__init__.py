"""The plain values that cross layers.

Times are integer nanoseconds; everything else is in metres, seconds and radians. The base frame has x forward,
y left and z up, and a positive yaw rate turns left.
"""

from d4l_ros.values.findings import Finding, Sensor, Severity, merge_findings
from d4l_ros.values.outputs import (
    KNOWN,
    Agreement,
    Contact,
    Cue,
    Grid,
    Label,
    LabelledPatches,
    LearnerStatus,
    Maps,
    Prediction,
    Reason,
)
from d4l_ros.values.readings import (
    Calibration,
    Command,
    DepthCalibration,
    DepthImage,
    Effort,
    EmergencyStop,
    Image,
    Imu,
    Odometry,
    Origin,
    Reading,
    Transform,
    Velocity,
)
from d4l_ros.values.team import (
    BLOCK_VERSION,
    CONTROL_SHARE,
    MAX_STEP,
    MAX_TEAM_SIZE,
    MAX_WEIGHT,
    PACKET_OVERHEAD,
    Block,
    Kind,
    LinkHealth,
    Member,
    Roster,
)
from d4l_ros.values.units import PATCH, SECOND, Array
