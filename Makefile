PYTHON ?= python3
BIN := .venv/bin
PYTEST := $(BIN)/pytest --numprocesses 3 --dist loadfile
# Some images set it, and each of the tests' many processes would compile the project anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test quick check reference bench clean

demo: .venv/has-ansible
	$(BIN)/python demo/run.py

test: .venv/has-test
	$(PYTEST) $(ARGS)

# For daily work: no large server, no Ansible, no installs.
quick: .venv/has-test
	$(PYTEST) -m 'not slow' $(ARGS)

check: .venv/has-test .venv/has-check
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	MYPYPATH=playbooks/collections $(BIN)/mypy --explicit-package-bases -p ansible_collections.readyhook.deploy.plugins
	for charm in charms/*/src; do $(BIN)/mypy $$charm || exit; done

# A test fails if what this writes is not current.
reference: .venv/has-test
	$(BIN)/python -m tools.reference

# KUBEASZ is a checkout of easzlab/kubeasz, and TREE any large tree; both are for the linter's benchmark.
# ARGO_CD is a checkout of argoproj/argo-cd.
bench: .venv/has-test .venv/has-bench
	-npm install --silent --no-package-lock --prefix .venv wait-on
	$(BIN)/python -m compileall -q lib lint
	$(BIN)/python -m benchmarks.waiting --plot .venv/lag-and-load.svg
	$(BIN)/python -m benchmarks.deployment
	$(BIN)/python -m benchmarks.timeline
	$(BIN)/python -m benchmarks.kubernetes
	$(BIN)/python -m benchmarks.custom_resources "$(ARGO_CD)"
	$(BIN)/python -m benchmarks.rendering
	$(BIN)/python -m benchmarks.changes
	$(BIN)/python -m benchmarks.composing
	$(BIN)/python -m benchmarks.hook
	$(BIN)/python -m benchmarks.modules
	PATH="$(CURDIR)/$(BIN):$$PATH" $(BIN)/python -m benchmarks.linting --kubeasz "$(KUBEASZ)" --tree "$(TREE)"

clean:
	rm -rf .venv dist

.venv/pyvenv.cfg:
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --upgrade 'pip>=21.3'

# One stamp for each extra of pyproject.toml.
.venv/has-%: pyproject.toml | .venv/pyvenv.cfg
	$(BIN)/pip install --quiet --disable-pip-version-check --editable '.[$*]'
	@touch $@
