---
namespace: readyhook
name: deploy
version: 0.2.0
readme: README.md
description: Wait until services are really ready, and write compose, env and CNI files without losing a restart
authors:
  - The Readyhook authors
license:
  - Apache-2.0
  - GPL-3.0-or-later
tags:
  - infrastructure
  - linux
  - kubernetes
  - docker
  - tools
# Galaxy requires this key, and the project has no public address yet.
repository: https://example.com/readyhook
# The build does not read .gitignore. lib/ must stay: plugins/module_utils/readyhook links to it.
build_ignore:
  - .*
  - "*.tar.gz"
  - "*/__pycache__"
  - Makefile
  - benchmarks
  - charms
  - demo
  - dist
  - lint
  - playbooks/collections
  - pyproject.toml
  - tests
  - tools
