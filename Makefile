# Every target installs what it lacks: system packages, the virtual environment, the build.
PYTHON ?= python3
export PYTHON
LLVM_BIN := $(or $(MLIR_DIR),/usr/lib/llvm-22/lib/cmake/mlir)/../../../bin
BIN := $(CURDIR)/.venv/bin
C_FILES = $(shell find src include tools examples tests -name '*.[ch]')

.PHONY: demo test lint format bench wheel build system clean

demo: build
	@$(BIN)/python examples/demo.py

test: build .venv/test.stamp
	@scripts/install-system-packages test
	LLVM_BIN=$(LLVM_BIN) $(BIN)/lit -sv tests/lit
	$(BIN)/python -m pytest -q -n auto

lint: build .venv/test.stamp .venv/lint.stamp
	@scripts/install-system-packages lint
	@$(LLVM_BIN)/clang-format --dry-run --Werror $(C_FILES)
	@printf '%s\n' $(filter %.c,$(C_FILES)) | xargs -n 4 -P $$(nproc) $(LLVM_BIN)/clang-tidy --quiet -p build
	$(BIN)/ruff format --check
	$(BIN)/ruff check
	$(BIN)/mypy

format: .venv/lint.stamp
	@scripts/install-system-packages lint
	@$(LLVM_BIN)/clang-format -i $(C_FILES)
	$(BIN)/ruff check --quiet --fix-only
	$(BIN)/ruff format

bench: build .venv/test.stamp
	@$(BIN)/python benchmarks/run.py

wheel: .venv/base.stamp
	$(BIN)/pip wheel --quiet --no-deps --wheel-dir dist .
	@ls dist/*.whl

build: build/build.ninja
	@ninja -C build --quiet

build/build.ninja: | .venv/base.stamp
	@echo "Building OpenAsc"
	@cmake -S . -B build -G Ninja --log-level=WARNING -DPython_EXECUTABLE=$(BIN)/python $(CMAKE_FLAGS) >/dev/null

system:
	@scripts/install-system-packages build

# The extension is built by `build`, into python/asc, so pip only links the checkout.
INSTALL = $(BIN)/pip install --quiet --disable-pip-version-check -C wheel.cmake=false -C wheel.platlib=true -C editable.mode=inplace --editable

.venv/base.stamp: pyproject.toml | system
	@echo "Making .venv"
	@$(PYTHON) -m venv .venv
	@$(BIN)/pip install --quiet --disable-pip-version-check 'pip>=23.1'
	@$(INSTALL) .
	@touch $@

.venv/%.stamp: .venv/base.stamp
	@echo "Installing the Python packages for $*"
	@$(INSTALL) '.[$*]'
	@touch $@

clean:
	rm -rf build dist python/asc/_core*.so
