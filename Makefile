# `make demo` needs only Python. The other targets also use Kafka and the databases.
VERSION := $(shell cat .python-version)
PYTHON ?= python$(VERSION)
BIN := .venv/bin
INSTALL := $(BIN)/uv pip install --quiet --python $(BIN)/python --constraints constraints.txt
PYTEST := OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder
# The tests start hundreds of processes, and each would compile all that it imports.
unexport PYTHONDONTWRITEBYTECODE
export PATH := $(CURDIR)/$(BIN):$(PATH)

.PHONY: demo test test-slow lint bench servers senders constraints

demo: .venv/core
	$(BIN)/learntrace demo

test: lint servers senders
	$(PYTEST) -m "not slow"

test-slow: .venv/test servers
	$(PYTEST) -m slow

lint: .venv/test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/bench servers
	$(BIN)/python -m benchmarks.speed $(ARGS)

servers:
	scripts/install-servers

# Real senders for the tests. Their pins clash with ours, so each has an environment of its own.
senders: $(addprefix .cache/senders/,edx/installed ralph/installed npm/installed)

.cache/senders/edx/installed: PACKAGES := edx-event-routing-backends lti-consumer-xblock
.cache/senders/ralph/installed: PACKAGES := 'ralph-malph[cli,lrs]' requests  # it forgets this
.cache/senders/%/installed: tests/senders/%.txt | $(BIN)/uv
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python $(@D)
	$(BIN)/uv pip install --quiet --python $(@D)/bin/python --constraints $< $(PACKAGES)
	touch $@

.cache/senders/npm/installed: tests/senders/npm.txt
	rm -rf $(@D) && mkdir -p $(@D)
	npm install --loglevel error --prefix $(@D) --no-package-lock --no-audit --no-fund \
		--ignore-scripts $$(cat $<)
	touch $@

# Pins every package to its newest release.
constraints: $(BIN)/uv
	$(BIN)/uv pip compile --quiet --upgrade --universal --python-version $(VERSION) --all-extras \
		--group test --group bench --no-header --no-annotate pyproject.toml -o constraints.txt

$(BIN)/uv: .python-version
	@$(PYTHON) -c '' 2>/dev/null || \
		{ echo "Install Python $(VERSION), as with \`uv python install $(VERSION)\`." >&2; exit 1; }
	$(PYTHON) -m venv --clear .venv
	$(BIN)/python -m pip install --quiet uv

.venv/core: pyproject.toml constraints.txt | $(BIN)/uv
	$(INSTALL) --editable .
	touch $@

.venv/test: pyproject.toml constraints.txt | $(BIN)/uv
	$(INSTALL) --editable '.[train,text,postgres,mysql,server]' --group test
	touch $@

.venv/bench: .venv/test
	$(INSTALL) --group bench --compile-bytecode
	touch $@
