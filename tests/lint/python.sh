#!/usr/bin/env bash
# Lints all Python, and checks the types of what is no test.
set -euo pipefail
cd "$(dirname "$0")/../.."

tests/setup/clients.sh
tools=${XDG_CACHE_HOME:-$HOME/.cache}/kafconf/tools
"$tools/clients/bin/ruff" check --no-cache --line-length 120 tests
"$tools/clients/bin/ruff" format --no-cache --check --line-length 120 tests/e2e/clients tests/setup

python3 -m venv "$tools/mypy"
"$tools/mypy/bin/pip" install --quiet --disable-pip-version-check --no-compile mypy==2.5.0 py-rattler==0.30.0
"$tools/mypy/bin/mypy" --strict --cache-dir /dev/null tests/setup
