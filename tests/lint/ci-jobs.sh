#!/usr/bin/env bash
# Checks the CI jobs that users copy: GitHub's with actionlint and ShellCheck, GitLab's against GitLab's own schema.
set -euo pipefail
cd "$(dirname "$0")/../.."

tests/setup/teams.sh
tools=${XDG_CACHE_HOME:-$HOME/.cache}/kafconf/tools/teams
PATH=$tools/conda/bin:$tools/python/bin:$PATH

# Without ShellCheck, actionlint would pass over the scripts in silence.
command -v shellcheck >/dev/null || tests/setup/apt shellcheck
actionlint deploy/ci/github.yml
check-jsonschema --builtin-schema vendor.gitlab-ci deploy/ci/gitlab.yml
