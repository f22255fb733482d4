# Everything is set up inside the checkout: on the machine's ROS if one is sourced, and on ROS wheels otherwise.

PYTHON ?= python3
RUN := dev/run
PIP := .venv/bin/python -m pip install --quiet --disable-pip-version-check
ENVIRONMENT := .venv/ready-$(or $(ROS_DISTRO),wheels)
BUILT := install/built
# Stand-ins for message packages, each built only where the real one is absent.
REAL_PREFIXES := $(filter-out $(CURDIR)/%,$(subst :, ,$(AMENT_PREFIX_PATH)))
STAND_INS := $(foreach name,tf2_msgs clearpath_platform_msgs,$(if $(wildcard $(REAL_PREFIXES:%=%/share/$(name))),,dev/$(name)))

.PHONY: demo test test-wheel lint bench build parameters clean

demo: build  ## Run a simulated team of three as ROS processes
	@$(RUN) python -m d4l_ros.launching.demo

test: build  ## Run all tests; ARGS go to pytest
	@dev/install_browser
	$(RUN) python -m pytest --numprocesses auto --maxprocesses 4 --dist worksteal $(ARGS)

test-wheel:  ## Install the wheel on Python 3.10 with Humble's libraries, and run it and the core's tests
	dev/test_wheel $(ARGS)

lint: build  ## Check style, types and layers
	$(RUN) ruff check
	$(RUN) ruff format --check
	$(RUN) mypy
	$(RUN) lint-imports

bench: build  ## Measure speed; ARGS go to benchmarks/run.py
	@$(PIP) -r dev/peers.txt
	$(RUN) python benchmarks/run.py $(ARGS)

parameters: build  ## Write config/d4l.yaml and docs/parameters.md from the definitions
	$(RUN) python dev/write_parameters.py

clean:
	rm -rf .venv build install log

# The lock lets several makes run at once.
build:
	@flock Makefile $(MAKE) --no-print-directory --silent $(BUILT)

$(BUILT): $(ENVIRONMENT) CMakeLists.txt package.xml resource/* msg msg/* srv srv/* dev/*/msg/* launch config
	echo 'Building the messages'
	$(RUN) colcon --log-level error build --symlink-install --paths . $(STAND_INS) \
		--event-handlers desktop_notification- --cmake-args -Wno-dev --no-warn-unused-cli
	touch $@

$(ENVIRONMENT): setup.cfg dev/tools.txt dev/ros-wheels.txt
	echo 'Setting up .venv, which takes a few minutes the first time'
	test -e $@ || rm -rf .venv build install
	$(PYTHON) -m venv $(if $(ROS_DISTRO),--system-site-packages) .venv
	.venv/bin/python dev/requirements.py > .venv/requirements.txt
	$(PIP) -r .venv/requirements.txt -r dev/tools.txt $(if $(ROS_DISTRO),,-r dev/ros-wheels.txt)
	$(if $(ROS_DISTRO),,.venv/bin/python dev/repair_wheels.py)
	touch $@
