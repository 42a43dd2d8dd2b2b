#!/usr/bin/env bash
# Runs ShellCheck on every shell script.
set -euo pipefail
cd "$(dirname "$0")/../.."

if ! command -v shellcheck >/dev/null; then
  apt-get update -qq
  apt-get install -qq -y --no-install-recommends shellcheck
fi
git grep -lzE '^#!(/usr/bin/env |/bin/)(ba)?sh' -- ':!*.md' ':!*.rs' | xargs -0 shellcheck
