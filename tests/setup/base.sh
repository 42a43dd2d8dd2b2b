#!/usr/bin/env bash
# Installs the system packages that the build, Kafka and the tests need, unless they are there.
set -euo pipefail

missing=()
need() { command -v "$1" >/dev/null || missing+=("$2"); }
need cc build-essential
need javac default-jdk-headless
need mvn maven
need curl curl
need jq jq
need openssl openssl
need script bsdutils
need git git
# Debian's python3 comes without the means to make a virtual environment.
python3 -c 'import ensurepip' 2>/dev/null || missing+=(python3-venv)
((${#missing[@]} == 0)) || "$(dirname "$0")/apt" "${missing[@]}"
if ! command -v cargo >/dev/null; then
  echo "Install Rust 1.94.1 or later first, for example with rustup." >&2
  exit 1
fi
