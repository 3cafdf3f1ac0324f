# Needs Python 3.11 or 3.12 and a C++ compiler. Everything else goes into .venv and build.
SUPPORTED := import sys; sys.exit(sys.version_info[:2] not in ((3, 11), (3, 12)))
ifndef PYTHON
PYTHON := $(firstword $(foreach name,python3 python3.12 python3.11,\
  $(shell $(name) -c '$(SUPPORTED)' 2>/dev/null && echo $(name))) python3)
endif
JOBS ?= $(shell nproc)

BIN := .venv/bin
NATIVE := build/native
export PATH := $(CURDIR)/$(BIN):$(PATH)

HAS_DRIVER := $(shell $(PYTHON) -c 'import ctypes; ctypes.CDLL("libcuda.so.1")' 2>/dev/null && echo 1)
EXTRAS := export,test
ifdef HAS_DRIVER
EXTRAS := $(EXTRAS),gpu
endif
INSTALLED := .venv/installed-$(EXTRAS)

.PHONY: setup demo lint test
.NOTPARALLEL:

setup: $(INSTALLED)
	$(BIN)/cmake -S native -B $(NATIVE) -G Ninja -DCMAKE_INSTALL_MESSAGE=LAZY \
	  $(if $(TENSORRT_ROOT),"-DTENSORRT_ROOT=$(TENSORRT_ROOT)")
	$(BIN)/cmake --build $(NATIVE) --parallel $(JOBS)
	$(BIN)/cmake --install $(NATIVE) --prefix "$(CURDIR)/.venv"

demo: setup
	$(BIN)/snakemake --cores all

lint: $(INSTALLED)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/snakemake --lint

test: setup lint
	$(BIN)/cmake --build $(NATIVE) --parallel $(JOBS) --target foldline-tests
	$(NATIVE)/tests/foldline-tests
	$(BIN)/pytest

$(BIN)/pip:
	@$(PYTHON) -c '$(SUPPORTED)' || \
	  { echo "Foldline needs Python 3.11 or 3.12: run make with PYTHON=path/to/python"; exit 1; }
	$(PYTHON) -m venv .venv

# Left to itself, pip would take the newest PyTorch. One that is recent enough stays.
$(INSTALLED): pyproject.toml | $(BIN)/pip
	$(BIN)/python -c 'import sys, torch; sys.exit(torch.__version__ < "2.11")' 2>/dev/null || \
	  $(BIN)/python -m pip install torch==2.13.0
	$(BIN)/python -m pip install 'cmake>=3.24' ninja --editable '.[$(EXTRAS)]'
	touch $@
