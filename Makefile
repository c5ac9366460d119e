# make demo [SOURCE=drive-or-video] [MODEL=preset-or-file] [VIDEO=out/demo.mp4]
# make check: lint, types and the quick tests
# make test [VODET_TEST_DATA=folder]: those and the slow tests
# make soak: endurance and fuzzing, about 45 minutes
# make gpu-check [SOURCE=video]: compare every engine with the CPU, and time it. Needs no ROS
MODEL = kitti
VIDEO = out/demo.mp4
export VODET_TEST_DATA ?= $(abspath ../shared/data)

SETUP := PYTHON="$(PYTHON)" bash tools/setup.sh
# As modules: a tool that the system has already gets no command in .venv.
RUN := .venv/bin/python -m
PYTEST := PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 $(RUN) pytest
PARALLEL := -p xdist.plugin -n auto --maxprocesses 4 --dist loadfile

.PHONY: demo check test soak gpu-check lint setup

demo:
	@$(SETUP) ros $(if $(SOURCE),,footage) $(if $(filter voc kitti-large,$(MODEL)),backbone)
	$(RUN) vodet_ros demo $(if $(SOURCE),"$(SOURCE)",.venv/vtest.avi --frames 300) --model "$(MODEL)" --out "$(VIDEO)" \
		$(if $(filter out/demo.mp4,$(VIDEO)),--overwrite)

check: lint
	$(PYTEST) $(PARALLEL) -m 'not slow'

test: lint
	$(PYTEST) $(PARALLEL)

soak: setup
	VODET_SOAK=1 $(PYTEST) -rP --show-capture=stdout test/ros/node/test_soak.py test/media/test_encodings.py

gpu-check:
	@$(SETUP)
	.venv/bin/python benchmarks/gpu_check.py --model "$(MODEL)" $(if $(SOURCE),"$(SOURCE)")

lint: setup
	$(RUN) ruff check
	$(RUN) ruff format --check
	.venv/bin/python -c 'from importlinter.cli import lint_imports_command as run; run()' --no-cache --no-logo
	@# An older NumPy's own annotations refuse correct code.
	@if .venv/bin/python -c 'import numpy as n; exit(n.lib.NumpyVersion(n.__version__) < "2.3.0")'; \
	then $(RUN) mypy; else echo "Not checking types: that takes NumPy 2.3 or later."; fi

setup:
	@$(SETUP) ros dev
	@$(SETUP) footage || echo "Only make demo and a few tests need that footage." >&2
	@$(SETUP) backbone || echo "Only voc and kitti-large need that backbone. Later, run: vodet download voc" >&2
