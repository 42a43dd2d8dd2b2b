#!/usr/bin/env bash
# Installs the outside clients that tests drive: the AWS CLI, an OpenAPI client generator and Schemathesis.
set -euo pipefail

packages=(awscli==1.46.2 openapi-python-client==0.29.1 schemathesis==4.32.5 ruff==0.17.8)
prefix=${XDG_CACHE_HOME:-$HOME/.cache}/kafconf/tools/clients
[[ $(cat "$prefix/installed" 2>/dev/null) == "${packages[*]}" ]] && exit 0

python3 -m venv --clear "$prefix"
"$prefix/bin/pip" install --quiet --disable-pip-version-check --no-compile "${packages[@]}"
echo "${packages[*]}" >"$prefix/installed"
