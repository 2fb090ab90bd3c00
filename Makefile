# uv provides the interpreter named in .python-version. PYTHON, of any version, only installs uv if it is missing.
PYTHON ?= python3
LOCAL_UV = .venv/uv/bin/uv
UV := $(if $(shell command -v uv),uv,$(LOCAL_UV))
UV_PREREQUISITE = $(filter $(LOCAL_UV),$(UV))
RUN_ENV = .venv/run
DEV_ENV = .venv/dev
SAMPLE = .venv/sample.wav
# uv compiles no bytecode at installation, so without this cache every command would compile each library again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run test lint install install-tune check-wheel models nuisance

# The shell reads FILE from its environment, so that spaces and quotes in a name need no escaping.
run: export RECORDING = $(or $(value FILE),$(SAMPLE))
run: $(RUN_ENV)/ready $(SAMPLE)
	@$(RUN_ENV)/bin/mien analyze -- "$$RECORDING"

test: $(DEV_ENV)/ready
	$(DEV_ENV)/bin/mien models fetch
	$(DEV_ENV)/bin/pytest -n auto --dist loadfile

lint: $(DEV_ENV)/ready node_modules/ready
	$(DEV_ENV)/bin/ruff check .
	$(DEV_ENV)/bin/ruff format --check .
	$(DEV_ENV)/bin/mypy
	npm run --silent lint

# Installs the `mien` command for the current user.
install: | $(UV_PREREQUISITE)
	$(UV) tool install --quiet --reinstall-package mien --python $$(cat .python-version) .

# Adds PyTorch to the development environment. The fine-tuning tests are skipped without it.
install-tune: $(DEV_ENV)/ready
	$(UV) pip install --quiet --python $(DEV_ENV) --editable '.[tune]'

# Builds the wheel, installs it without extras, and runs it outside the checkout.
check-wheel: $(SAMPLE) | $(UV_PREREQUISITE)
	$(UV) build --quiet --wheel --clear --out-dir .venv/dist
	$(UV) venv --quiet --clear .venv/wheel
	$(UV) pip install --quiet --python .venv/wheel .venv/dist/*.whl
	.venv/wheel/bin/python -I .ci/check_wheel.py $(SAMPLE)

# Retrains the built-in models. mien recognizes CREMA-D, EmoDB and the Javanese corpus, and adds their credits.
corpus_path = "$${MIEN_CORPORA:?set it to the directory of the corpora}/$(1)"
CORPORA = banglaser cremad emodb emozionalmente indowavesentiment javanese resd
MIEN = $(RUN_ENV)/bin/mien
TRAIN = $(MIEN) train $(foreach name,$(CORPORA),$(call corpus_path,$(name))) \
	--emotions anger,disgust,fear,happiness,neutral,sadness,surprise \
	--credit "BanglaSER: Das, Islam, Ahmed, Islam, Shatabda and Islam 2022 (CC BY 4.0)" \
	--credit "Emozionalmente: Catania, Wilke and Garzotto 2025 (CC BY 4.0)" \
	--credit "IndoWaveSentiment 2024, Mendeley Data j9ytfdzy27 (CC BY 4.0)" \
	--credit "RESD: Amentes, Davidchuk and Lubenets 2022 (MIT)"
models: model-default model-fast model-classic
model-%: $(RUN_ENV)/ready
	$(TRAIN) --recipe $* -o src/mien/models/$*.mien

# Estimates the nuisance covariance of the recipes default and fast again. Run `make models` afterwards.
nuisance: $(RUN_ENV)/ready
	$(RUN_ENV)/bin/python -m mien.cli.nuisance $(call corpus_path,librispeech)

$(SAMPLE): examples/synthetic.py | $(RUN_ENV)/ready
	@$(RUN_ENV)/bin/python $< $@

$(RUN_ENV)/ready: pyproject.toml .python-version | $(UV_PREREQUISITE)
	$(UV) venv --quiet --clear $(RUN_ENV)
	$(UV) pip install --quiet --python $(RUN_ENV) --editable .
	@touch $@

$(DEV_ENV)/ready: pyproject.toml .python-version | $(UV_PREREQUISITE)
	$(UV) venv --quiet --clear $(DEV_ENV)
	$(UV) pip install --quiet --python $(DEV_ENV) --editable '.[dev]'
	@touch $@

node_modules/ready: package.json package-lock.json
	npm ci --no-audit --no-fund --loglevel=error
	@touch $@

# PYTHON runs outside the checkout, because pyenv fails in it if it lacks the version in .python-version.
$(LOCAL_UV):
	cd / && $(PYTHON) -m venv --clear "$$OLDPWD/.venv/uv"
	.venv/uv/bin/python -m pip install --quiet --disable-pip-version-check uv
