"""The report's sections, each as the elements under its heading."""

from d4l_ros.report.sections._details import details
from d4l_ros.report.sections._learned import learned
from d4l_ros.report.sections._losses import losses
from d4l_ros.report.sections._scrubber import scrubber

__all__ = ['details', 'learned', 'losses', 'scrubber']
