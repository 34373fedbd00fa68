# `make book` and `make test` each set up all they need in .venv.
PYTHON ?= python3
BENCH_PYTHON ?= python3.12
QUARTO_VERSION := $(shell sed -n 's/^quarto-cli==//p' constraints.txt)

# .venv is a link to this folder. Quarto lists every file under the book several times in each
# render, hidden ones too, so an environment kept here would add 10 to 20 seconds to every edit.
ENVIRONMENT := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/evalkit-environments/$(word 1,$(shell pwd | cksum))

PIP := .venv/bin/python -m pip install --quiet --disable-pip-version-check -c constraints.txt
ACTIVATE := . .venv/bin/activate &&
WRAPPER := .venv/bin/quarto
CONDA := $(shell command -v micromamba || command -v mamba || command -v conda)

.PHONY: book test bench quarto install-quarto

book: .venv/book.installed quarto
	$(ACTIVATE) quarto render

test: .venv/test.installed quarto
	$(ACTIVATE) ruff check . && ruff format --check . && mypy
	$(ACTIVATE) OMP_NUM_THREADS=1 pytest -n 2 --dist loadfile --doctest-modules evalkit tests

# The peers need a newer Python, so the benchmarks have an environment of their own.
bench: $(ENVIRONMENT)-bench/installed quarto
	PATH="$(CURDIR)/.venv/bin:$$PATH" "$(ENVIRONMENT)-bench/bin/python" -m benchmarks $(CASES)

$(ENVIRONMENT)-bench/installed: pyproject.toml constraints.txt
	$(BENCH_PYTHON) -m venv "$(@D)"
	"$(@D)/bin/python" -m pip install --quiet -c constraints.txt -e '.[bench]'
	touch "$@"

.venv/bin/python:
	$(PYTHON) -m venv --clear "$(ENVIRONMENT)"
	rm -f .venv && ln -s "$(ENVIRONMENT)" .venv

.venv/book.installed: pyproject.toml constraints.txt | .venv/bin/python
	$(PIP) -e '.[book,fit]'
	touch $@

.venv/test.installed: pyproject.toml constraints.txt | .venv/bin/python
	$(PIP) -e '.[test]'
	touch $@

is_pinned = [ "$$($(1) --version 2>/dev/null)" = $(QUARTO_VERSION) ]

# Checked each time, since the Quarto behind the wrapper can be upgraded or removed.
# A wrapper that calls itself would never answer.
quarto: | .venv/bin/python
	@! [ "$$(sed -n 's/^exec "\([^"]*\)".*/\1/p' $(WRAPPER) 2>/dev/null)" -ef $(WRAPPER) ] \
		&& $(call is_pinned,$(WRAPPER)) || $(MAKE) --no-print-directory install-quarto

# The wrapper goes first, so that nothing on the path which leads back to it can be chosen.
# PyPI's Quarto comes last, because its installer downloads from outside the package index.
# conda-forge's runs only with the variables that activation sets.
install-quarto: | .venv/bin/python
	rm -f $(WRAPPER)
	@IFS=:; for folder in $$PATH; do \
		case "$$folder" in /*) ;; *) continue ;; esac; \
		if $(call is_pinned,"$$folder/quarto"); then \
			printf '#!/bin/sh\nexec "%s" "$$@"\n' "$$folder/quarto" > $(WRAPPER); break; \
		fi; \
	done
ifneq ($(CONDA),)
	test -f $(WRAPPER) || { rm -rf .venv/quarto && \
		"$(CONDA)" create --yes --quiet --prefix "$(CURDIR)/.venv/quarto" \
			--override-channels --channel conda-forge quarto=$(QUARTO_VERSION) && \
		printf '%s\n' '#!/bin/sh' 'export CONDA_PREFIX="$(CURDIR)/.venv/quarto"' \
			'for script in "$$CONDA_PREFIX"/etc/conda/activate.d/*.sh; do . "$$script"; done' \
			'exec "$$CONDA_PREFIX/bin/quarto" "$$@"' > $(WRAPPER); }
else
	test -f $(WRAPPER) || $(PIP) quarto-cli==$(QUARTO_VERSION)
endif
	chmod +x $(WRAPPER)
