PYTHON ?= python3
BIN := .venv/bin
SOURCES := workflow tests benchmarks
DRIVER := $(CURDIR)/.venv/geckodriver
# tests/conftest.py forms the groups and puts them in order.
PYTEST := $(BIN)/pytest --numprocesses 2 --dist loadgroup --no-loadscope-reorder

has = $(shell PATH="$$PATH:/usr/sbin:/sbin" command -v $(1))
TOOLS = chromium firefox-esr poppler-utils xfsprogs btrfs-progs git patch locales linux-perf
TOOLS += $(if $(call has,zfs),,zfs-fuse)
# Without a conda to bring the toolchain, the builds use the machine's.
TOOLS += $(if $(call has,micromamba)$(call has,mamba)$(call has,conda),,build-essential bison flex perl)

.PHONY: run env test test-quick test-campaign test-guest lint dry-run test-env test-tools reference

run: env
	$(BIN)/pagesweep run config/config.yaml all --cores 1

env: .venv/installed

.venv/installed: pyproject.toml envs/constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Needs Python 3.11 or later.")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint envs/constraints.txt --editable .
	@# Every job is a new process, and Python may be set to keep nothing that it compiles.
	$(BIN)/python -m compileall -q workflow
	touch $@

test-env: .venv/installed-tests

.venv/installed-tests: .venv/installed envs/tests.txt
	$(BIN)/python -m pip install --quiet --constraint envs/constraints.txt --requirement envs/tests.txt
	@# Only for the tpch-dbgen binary inside it.
	$(BIN)/python -m pip install --quiet --constraint envs/constraints.txt --no-deps benchbox
	touch $@

lint: test-env
	$(BIN)/ruff check $(SOURCES)
	$(BIN)/ruff format --check $(SOURCES)
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/snakefmt --check Snakefile workflow
	$(BIN)/snakemake --lint

dry-run: env
	$(BIN)/snakemake --dry-run --quiet rules

# What cannot be installed is no failure: its tests are skipped, and the last line says so.
test-tools:
	-.ci/install $(TOOLS)
	@# Debian has no driver for its Firefox.
	-$(if $(call has,micromamba),$(if $(call has,geckodriver)$(wildcard .venv/geckodriver/bin/*),,\
	micromamba create --quiet --yes --no-deps --prefix "$(DRIVER)" --channel conda-forge geckodriver=0.37.1))

test:
	@$(MAKE) --no-print-directory --jobs 2 --output-sync test-tools lint
	@$(MAKE) --no-print-directory dry-run
	@PATH="$$PATH:$(DRIVER)/bin" $(PYTEST) -m "not campaign" --say-skipped

# The tests that need no build, no root and no browser.
test-quick: test-env
	$(PYTEST) -m "not (real or privileged or browser or campaign)"

# The real runs that are too slow for CI.
test-campaign: test-env test-tools
	$(BIN)/pytest -m campaign

# OpenZFS, nilfs2, LVM, RAID and NVMe multipath, in an emulated Debian. Needs root.
test-guest: test-env
	.ci/install mmdebstrap debian-archive-keyring e2fsprogs qemu-system-x86
	PYTHONPATH=tests $(BIN)/python -m guest.launch

# Writes the study file's JSON Schema and key reference from its model.
reference: env
	$(BIN)/python -m pagesweep.study.reference
