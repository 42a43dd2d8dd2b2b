#!/usr/bin/env bash
# Runs ShellCheck on every shell script.
set -euo pipefail
cd "$(dirname "$0")/../.."

command -v shellcheck >/dev/null || tests/setup/apt shellcheck
git grep -lzE '^#!(/usr/bin/env |/bin/)(ba)?sh' -- ':!*.md' ':!*.rs' | xargs -0 shellcheck
