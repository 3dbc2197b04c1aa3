# Each target sets up what it needs in a local virtual environment.

PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check
CHECK := PATH="$(abspath $(BIN)):$$PATH" $(BIN)/python -m
NATIVE := $(shell find native -name '*.cpp' -o -name '*.hpp')

.PHONY: demo test lint format docs figures bench sweep fuzz sanitize compilers installs oldest libraries torch gpu clean

demo: $(VENV)/.demo
	$(BIN)/python examples/demo.py
	$(BIN)/python examples/command_line.py build/demo

test: $(VENV)/.built $(VENV)/.group-test
	$(BIN)/python -m pytest -n auto $(ARGS)

lint: $(VENV)/.built $(VENV)/.group-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/clang-format --dry-run --Werror $(NATIVE)

format: $(VENV)/.group-lint
	$(BIN)/ruff format .
	$(BIN)/clang-format -i $(NATIVE)

bench: $(VENV)/.built $(VENV)/.group-bench
	$(BIN)/python -m benchmarks $(ARGS)

figures: $(VENV)/.built $(VENV)/.group-test
	$(BIN)/python -m docs.figures

docs: $(VENV)/.built $(VENV)/.group-docs
	$(BIN)/mkdocs build --strict $(ARGS)

# The long checks, which `make test` leaves out.

sweep: $(VENV)/.built $(VENV)/.group-test
	$(CHECK) checks.sweep $(ARGS)

fuzz: $(VENV)/.built $(VENV)/.group-test $(VENV)/.group-fuzz
	$(CHECK) checks.fuzz $(ARGS)

sanitize: $(VENV)/.built $(VENV)/.group-test $(VENV)/.group-native
	$(CHECK) checks.sanitize $(ARGS)

compilers: $(VENV)/.built $(VENV)/.group-test $(VENV)/.group-compilers
	$(CHECK) checks.compilers $(ARGS)

installs: $(VENV)/.uv
	$(CHECK) checks.install $(ARGS)

oldest: $(VENV)/.uv
	$(CHECK) checks.oldest -n auto $(ARGS)

libraries: $(VENV)/.built $(VENV)/.group-test $(VENV)/.group-libraries
	$(BIN)/python -m pytest checks/libraries.py $(ARGS)

torch: $(VENV)/.built $(VENV)/.group-test $(VENV)/.group-torch
	$(BIN)/python -m pytest -n auto -m device --devices torch-cpu $(ARGS)
	$(CHECK) checks.sweep --device torch-cpu --count 2000

# It needs an NVIDIA GPU. Processes take turns on it, so they are few.
gpu: $(VENV)/.built $(VENV)/.group-test $(VENV)/.group-torch
	$(INSTALL) 'widemargin[cuda]'
	$(BIN)/python -m pytest -n 8 -m device --devices cupy,torch,torch-plain $(ARGS)
	$(CHECK) checks.sweep --device cupy --count 1000 --jobs 1

clean:
	rm -rf $(VENV) build site

# pip reads dependency groups from 25.1 on.
$(VENV)/.created:
	@$(PYTHON) -c "import sys; sys.version_info >= (3, 11) or \
		sys.exit('widemargin needs Python 3.11 or later: make PYTHON=python3.11')"
	$(PYTHON) -m venv $(VENV)
	$(INSTALL) 'pip>=25.1'
	@touch $@

# The folders are listed too, since they change when a source is removed.
$(VENV)/.built: $(VENV)/.created pyproject.toml CMakeLists.txt $(NATIVE) $(shell find native -type d)
	$(INSTALL) --editable .
	@touch $@

$(VENV)/.demo: $(VENV)/.built
	$(INSTALL) 'widemargin[cli,plot]'
	@touch $@

$(VENV)/.uv: $(VENV)/.created pyproject.toml
	$(INSTALL) --group installs
	@touch $@

# By its name pip finds the package installed. By its path, pip would compile it again.
$(VENV)/.group-%: pyproject.toml | $(VENV)/.built
	$(INSTALL) --group $* 'widemargin[all]'
	@touch $@
