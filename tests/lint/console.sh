#!/usr/bin/env bash
# Lints the console's script and style sheet and its browser driver, and checks the script's types.
set -euo pipefail
cd "$(dirname "$0")/../.."

tests/setup/console.sh
bin=${XDG_CACHE_HOME:-$HOME/.cache}/kafconf/tools/console/node_modules/.bin
script=api/src/console/assets/console.js

"$bin/biome" check --error-on-warnings --indent-style=space --line-width=120 "$script" tests/e2e/console/browser.mjs
"$bin/biome" lint --error-on-warnings --skip=style/noDescendingSpecificity api/src/console/assets/console.css
"$bin/tsc" --noEmit --allowJs --checkJs --strict --skipLibCheck --target es2022 --lib es2022,dom,dom.iterable "$script"
