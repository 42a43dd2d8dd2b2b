#!/usr/bin/env bash
# Installs what the console's tests and linters need: Chromium, Playwright's driver, axe-core, Biome and TypeScript.
set -euo pipefail

missing=()
command -v "${KAFCONF_TEST_BROWSER:-chromium}" >/dev/null || missing+=(chromium)
command -v npm >/dev/null || missing+=(nodejs npm)
((${#missing[@]} == 0)) || "$(dirname "$0")/apt" "${missing[@]}" fonts-liberation

packages=(playwright-core@1.64.1 axe-core@4.14.1 @biomejs/biome@2.6.11 typescript@5.9.3)
prefix=${XDG_CACHE_HOME:-$HOME/.cache}/kafconf/tools/console
[[ $(cat "$prefix/installed" 2>/dev/null) == "${packages[*]}" ]] && exit 0

mkdir -p "$prefix"
npm install --prefix "$prefix" --silent --ignore-scripts --no-audit --no-fund "${packages[@]}"
echo "${packages[*]}" >"$prefix/installed"
