#!/usr/bin/env bash
# Installs the linters of the CI jobs in deploy/ci, and the reference library that checks a webhook's signature.
set -euo pipefail

conda=(actionlint=1.7.12)
python=(check-jsonschema==0.40.0 standardwebhooks==1.4.2)
prefix=${XDG_CACHE_HOME:-$HOME/.cache}/kafconf/tools/teams
[[ $(cat "$prefix/installed" 2>/dev/null) == "${conda[*]} ${python[*]}" ]] && exit 0

rm -rf "$prefix"
"$(dirname "$0")/conda" "$prefix/conda" "${conda[@]}"
python3 -m venv "$prefix/python"
"$prefix/python/bin/pip" install --quiet --disable-pip-version-check --no-compile "${python[@]}"
echo "${conda[*]} ${python[*]}" >"$prefix/installed"
