# Each target sets up what it needs. It takes Python 3.15 and Node.js 26. For another Python: make PYTHON=python3.15 …
PYTHON ?= python3
BIN := .venv/bin
LOCALES := dsh_tui_checkpoints/locales
ON_WINDOWS := $(addprefix tests/,base cli history panel platforms recording rescue restore review store workspace) \
	--ignore-glob='*test_upgrade*'
ON_MOUNTS := tests/restore tests/safety/test_model*.py
# Wine or a mount can hang. A test that takes ten minutes ends the run, with the stack of each thread.
TIME_LIMIT := -o faulthandler_timeout=600 -o faulthandler_exit_on_timeout=true

.PHONY: demo test test-windows test-apfs test-exfat test-reftable lint bench soak sequences crashes floors screenshots locales

demo: .venv/product
	$(BIN)/dsh-checkpoints demo

test: .venv/tools
	$(BIN)/python -m pytest $(ARGS)

test-windows:
	tests/testbed/windows-python .venv/windows . -m pytest $(TIME_LIMIT) $(or $(ARGS),$(ON_WINDOWS))

test-apfs test-exfat: test-%: .venv/tools
	SEQUENCES=$${SEQUENCES:-20} $(BIN)/python -m pytest $(TIME_LIMIT) --disk $* $(or $(ARGS),$(ON_MOUNTS))

test-reftable: .venv/tools .venv/git/bin/git
	PATH="$(CURDIR)/.venv/git/bin:$$PATH" $(BIN)/python -m pytest tests/rescue/test_git.py -k reftable

lint: .venv/tools node_modules/.package-lock.json
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	for platform in linux darwin win32; do $(BIN)/mypy --platform $$platform || exit; done
	$(BIN)/lint-imports
	npm run --silent lint

bench: .venv/tools
	$(BIN)/python -m benchmarks $(ARGS)

soak: .venv/tools
	$(BIN)/python -m benchmarks.soak $(ARGS)

sequences: .venv/tools
	SEQUENCES=10000 $(BIN)/python -m pytest -n auto tests/safety/test_model*.py

crashes: .venv/tools
	CRASH_ROUNDS=3 $(BIN)/python -m pytest -s tests/safety/test_crashes*.py

floors: .venv/tools
	$(BIN)/uv venv --quiet --clear --seed --python $(PYTHON) .venv/floors
	$(BIN)/uv pip install --quiet --python .venv/floors --resolution lowest-direct --editable .
	$(BIN)/uv pip install --quiet --python .venv/floors --editable '.[dev]'
	.venv/floors/bin/python -m pytest -n auto -m 'not host' --ignore tests/safety

screenshots: .venv/tools
	$(BIN)/python -m tests.screenshots

locales: .venv/tools
	$(BIN)/pybabel -q extract --no-location -o .venv/messages.pot dsh_tui_checkpoints
	$(BIN)/pybabel update --no-wrap --no-fuzzy-matching --ignore-obsolete -i .venv/messages.pot -d $(LOCALES)
	$(BIN)/pybabel compile -d $(LOCALES)

.venv/product: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/tools: .venv/product
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	touch $@

.venv/git/bin/git:
	micromamba create --yes --quiet --prefix "$(CURDIR)/.venv/git" -c conda-forge 'git>=2.48'

node_modules/.package-lock.json: package.json
	npm install --silent --no-package-lock --no-audit --no-fund
	touch $@
