PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready
MARKS := not long

# The tests start hundreds of processes, and each would compile usm anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: setup demo test test-all lint pytest quick docs

setup: $(READY)

demo: $(READY)
	$(BIN)/usm data demo --out runs/sheets
	$(BIN)/usm run data.train=runs/sheets/bank.csv data.test=runs/sheets/test.csv \
	  training.epochs=2 calibration_folds=0 --out runs/demo
	$(BIN)/usm solve runs/demo/model "Lena has 41 plums. Lena sells 6 plums. How many plums does Lena have now?"

test: $(READY)
	@$(MAKE) --no-print-directory -j 2 lint pytest

test-all: $(READY)
	@$(MAKE) --no-print-directory test MARKS=

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

pytest: $(READY)
	$(BIN)/pytest --numprocesses 2 --dist loadgroup -m "$(MARKS)"

quick: $(READY)
	$(BIN)/pytest --numprocesses 2 -m "not slow"

docs: $(READY)
	$(BIN)/python docs/reference.py

# spaCy's pipelines are not on PyPI, and usm works without them, so this step may fail.
$(READY): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -qq --no-compile -c constraints.txt -e '.[dev]'
	@# pip would compile on one core, and the packages' own tests too.
	@$(BIN)/python -m compileall -qq -j 0 -x '/tests/' .venv/lib || true
	@$(MAKE) --no-print-directory .venv/spacy-pipelines || \
	  echo "spaCy's pipelines were not installed; runs will use neighbouring words, and say so."
	@touch $@

# From conda-forge where micromamba is at hand, else by spaCy's own downloader.
.venv/spacy-pipelines:
	@if command -v micromamba >/dev/null && micromamba create -q -y -p "$(CURDIR)/$@" -c conda-forge \
	    --no-deps spacy-model-en_core_web_sm spacy-model-zh_core_web_sm >/dev/null; then \
	  dirname "$$(find "$(CURDIR)/$@" -name 'en_core_web_sm-*.dist-info')" \
	    > "$$($(BIN)/python -c 'import site; print(site.getsitepackages()[0])')/spacy-pipelines.pth"; \
	else \
	  $(BIN)/spacy download en_core_web_sm >/dev/null 2>&1 && \
	  $(BIN)/spacy download zh_core_web_sm >/dev/null 2>&1 && mkdir -p $@; \
	fi
