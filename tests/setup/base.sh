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
need python3 python3-venv
if ((${#missing[@]})); then
  if ! command -v apt-get >/dev/null; then
    echo "Install the equivalents of these Debian packages first: ${missing[*]}" >&2
    exit 1
  fi
  as_root=()
  [[ $(id -u) == 0 ]] || as_root=(sudo)
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends "${missing[@]}"
fi
if ! command -v cargo >/dev/null; then
  echo "Install Rust 1.94.1 or later first, for example with rustup." >&2
  exit 1
fi
