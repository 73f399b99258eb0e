PYTHON ?= python3
BIN := .venv/bin

.PHONY: serve test check bench openapi lock

serve: .venv/serve.stamp  ## Run the service. Pass flags in ARGS, such as ARGS="--port 9000".
	$(BIN)/plm serve $(ARGS)

test: .venv/test.stamp  ## Run the tests.
	@# Tests start many processes, which must not each compile the source.
	@$(BIN)/python -m compileall -q app plm
	OPENBLAS_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile $(ARGS)

check: .venv/test.stamp  ## Check style, types and layers.
	$(BIN)/ruff format --check .
	$(BIN)/ruff check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/test.stamp  ## Print the studies of speed and accuracy. ARGS names some. Needs wrk and micromamba.
	@$(BIN)/python -m compileall -q app plm
	$(BIN)/python -m benchmarks $(ARGS)

openapi: .venv/serve.stamp  ## Rewrite the description of the API, and the page of options.
	$(BIN)/plm openapi > openapi/openapi.json.new
	mv openapi/openapi.json.new openapi/openapi.json
	$(BIN)/python docs/make_options.py > docs/options.md

lock: .venv/test.stamp  ## Rewrite the locked versions. ARGS=--upgrade moves them forward.
	$(BIN)/uv pip compile pyproject.toml --all-extras --group dev --universal --quiet \
		--python-version 3.11 --fork-strategy fewest --no-header --no-annotate \
		--output-file requirements.lock $(ARGS)

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Needs Python 3.11 or later. Name one: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv

.venv/serve.stamp: requirements.lock | $(BIN)/pip
	$(BIN)/pip install --quiet --constraint requirements.lock --editable .
	@touch $@

.venv/test.stamp: requirements.lock | $(BIN)/pip
	$(BIN)/pip install --quiet --requirement requirements.lock --editable .
	@touch $@ .venv/serve.stamp
