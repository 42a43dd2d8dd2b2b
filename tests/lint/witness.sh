#!/usr/bin/env bash
# Lints the Java client that the end-to-end tests use as a witness.
set -euo pipefail
cd "$(dirname "$0")/../.."

classes=$(mktemp -d)
trap 'rm -rf "$classes"' EXIT
javac -proc:none -Xlint:all,-path,-classfile -Werror -cp "$(validator/tools/kafka-libs 4.2.2)/*" -d "$classes" \
  tests/e2e/support/Witness.java
