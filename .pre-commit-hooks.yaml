# Files are known by their content, so the first two hooks take every file, and links for the sake of a charm's hooks.
# They run serially: the linter uses every core itself, and fixes a compose file together with its overrides.
- id: readyhook-lint
  name: readyhook-lint
  description: Find faults in playbooks, charms and compose files
  entry: readyhook-lint
  language: python
  types: []
  types_or: [file, symlink]
  require_serial: true

- id: readyhook-lint-fix
  name: readyhook-lint --fix
  description: Fix what can be fixed safely, and report the rest
  entry: readyhook-lint --fix
  language: python
  types: []
  types_or: [file, symlink]
  require_serial: true

# It runs only when it is asked for: pre-commit run --hook-stage manual readyhook-lint-baseline
- id: readyhook-lint-baseline
  name: readyhook-lint --write-baseline
  description: Accept today's findings, so that only new ones stop a commit
  entry: readyhook-lint --write-baseline
  language: python
  pass_filenames: false
  always_run: true
  verbose: true
  stages: [manual]
