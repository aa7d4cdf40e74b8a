BIN := .venv/bin

.PHONY: test lint acceptance readers packaging coverage kernels bench chaos soak

# Compiled once here, or every pytest worker would do it.
kernels:
	@sh install.sh test
	@$(BIN)/python -P -c 'from zenrig.tools.compile import compile_kernels; compile_kernels()'

# The live tests mostly wait, so a third worker fits on two cores.
test: kernels
	$(BIN)/pytest -q -n 3 --dist worksteal

lint:
	@sh install.sh test lint train
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/pyright
	$(BIN)/lint-imports

# The browser tests need chromium on the PATH.
acceptance: kernels
	@sh install.sh train qlora
	$(BIN)/pytest -q -n 2 --dist worksteal -rP tests/acceptance

# Loads exported datasets with lerobot and with tensorflow-datasets, each in an environment of its own.
readers:
	@sh install.sh test
	sh tests/readers/install.sh
	$(BIN)/pytest -q -rP tests/readers

packaging:
	@sh install.sh test
	bash .ci/packaging

coverage: kernels
	$(BIN)/pytest -q -n 2 --cov --cov-report=term-missing:skip-covered --cov-report=html

bench: kernels
	@sh install.sh bench
	$(BIN)/python benchmarks/run.py $(JOBS)

# Both rewrite figures of docs/reliability.md. Their short forms are among the acceptance tests.
chaos: kernels
	$(BIN)/python benchmarks/run.py $(or $(JOBS),chaos live_chaos floods storage bombs gates)

soak: kernels
	$(BIN)/python benchmarks/run.py $(or $(JOBS),soak live_soak checkpoints)
