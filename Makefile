# make demo [BAG=recording]   run the pipeline, and write a report and a picture
# make test                   lint, type-check and test
# make ros                    give .venv a ROS 2 to talk with, if none is sourced

PYTHON ?= python3
BAG ?= bags/street
TORCH := torch==2.13.0
TRITON := triton==3.6.0

BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --disable-pip-version-check
DEMO := runs/demo-$(shell date +%Y%m%d-%H%M%S-$$$$)
export BAG

ifdef ROS_DISTRO  # keep the robot's own torch, and the major version of numpy that its ROS was built for
VENV_OPTIONS := --system-site-packages
SAME_NUMPY := $(shell $(PYTHON) -c 'import numpy; print("numpy==" + numpy.__version__[0] + ".*")')
else
INSTALL += --constraint constraints.txt
endif

# Tests talk over loopback only. Where it is permitted, they are also given no other network.
ISOLATED = $(if $(shell unshare -n ip link set lo up 2>/dev/null && echo yes),unshare -n sh -c 'ip link set lo up && exec "$$@"' -)

# `make test` runs these two at a time. The long ones go first, and ROS late enough to find its kernels cached.
CHECKS := test-rest test-cuda_ops lint test-ros test-training test-evaluation
FOLDERS := $(patsubst test-%,test/%,$(filter-out test-rest lint,$(CHECKS)))
PYTEST := OMP_WAIT_POLICY=PASSIVE $(BIN)/python -m pytest  # idle threads must not spin on the other check's core

.PHONY: demo test checks ros $(CHECKS)
ifneq ($(MAKECMDGOALS),checks)
.NOTPARALLEL:  # two pips must not share an environment
endif

demo: .venv/.core
	$(BIN)/pointsight run "$$BAG" -o $(DEMO)/bag --picture $(DEMO)/picture.png --report $(DEMO)/report.html

test: .venv/.dev ros
	@$(MAKE) --jobs 2 --keep-going --output-sync --no-print-directory checks

checks: $(CHECKS)

test-rest: .venv/.dev
	$(PYTEST) $(FOLDERS:%=--ignore %)

test-cuda_ops test-training test-evaluation: test-%: .venv/.dev
	$(PYTEST) test/$*

test-ros: .venv/.dev ros
	$(ISOLATED) env $(PYTEST) test/ros

lint: .venv/.dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

ros: $(if $(ROS_DISTRO),.venv/.core,.venv/.ros)

# torch from a wheel at hand; else, with no NVIDIA GPU, the build that leaves out gigabytes of CUDA.
.venv/.torch:
	test -x $(BIN)/python || $(PYTHON) -m venv $(VENV_OPTIONS) .venv
	$(BIN)/python -c 'import torch' 2>/dev/null || $(INSTALL) --no-deps --no-index $(TORCH) 2>/dev/null || \
	$(INSTALL) --no-deps $(if $(shell command -v nvidia-smi),,--extra-index-url https://download.pytorch.org/whl/cpu) $(TORCH)
	touch $@

.venv/.core: .venv/.torch setup.py constraints.txt
	$(INSTALL) --editable . $(SAME_NUMPY:%='%')
	touch $@

# Triton is not in constraints.txt, because a CUDA build of torch has already brought the version that it needs.
.venv/.dev: .venv/.core
	$(BIN)/python -c 'import triton' 2>/dev/null || $(INSTALL) --no-compile "$(TRITON); platform_system == 'Linux'"
	$(INSTALL) --no-compile --editable '.[simulate,grasps,detector,train,argoverse,fleet,spconv,peers,dev]'
	touch $@

.venv/.ros: .venv/.core
	@if [ "$$(uname -sm)" = "Linux x86_64" ]; then \
		$(INSTALL) --no-compile --editable '.[ros]' && $(BIN)/python scripts/generate_messages.py; \
	else echo "There are no ROS wheels for this machine: source a ROS 2 to use the node and run its tests"; fi
	touch $@
