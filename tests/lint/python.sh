#!/usr/bin/env bash
# Lints the Python that drives the generated client.
set -euo pipefail
cd "$(dirname "$0")/../.."

tests/setup/clients.sh
ruff=${XDG_CACHE_HOME:-$HOME/.cache}/kafconf/tools/clients/bin/ruff
"$ruff" check --no-cache --line-length 120 tests/e2e/clients
"$ruff" format --no-cache --check --line-length 120 tests/e2e/clients
