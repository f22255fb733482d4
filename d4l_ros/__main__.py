"""Makes `python -m d4l_ros` the `d4l` command."""

import sys

from d4l_ros.cli.main import main

sys.exit(main())
