#!/usr/bin/env bash
# Fetches the JSON Schema of SARIF 2.1.0, which the serde-sarif crate carries.
set -euo pipefail

target=${XDG_CACHE_HOME:-$HOME/.cache}/kafconf/tools/sarif
[ -f "$target/schema.json" ] && exit

mkdir -p "$target"
cd "$target"
cargo info --quiet serde-sarif@0.8.0 >/dev/null
for schema in "${CARGO_HOME:-$HOME/.cargo}"/registry/src/*/serde-sarif-0.8.0/src/schema.json; do
    cp "$schema" schema.json
done
