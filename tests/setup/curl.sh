#!/bin/sh
# Installs the programs with which the tests call the service as a user would.
set -eu

if command -v curl >/dev/null && command -v jq >/dev/null && command -v openssl >/dev/null; then
    exit 0
fi
if ! command -v apt-get >/dev/null; then
    echo "The tests need curl, jq and openssl: install them." >&2
    exit 1
fi
as_root() {
    if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}
as_root apt-get update -qq
as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends curl jq openssl
