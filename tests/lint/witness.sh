#!/usr/bin/env bash
# Lints the Java clients that the end-to-end tests use.
set -euo pipefail
cd "$(dirname "$0")/../.."

classes=$(mktemp -d)
trap 'rm -rf "$classes"' EXIT
javac -proc:none -Xlint:all,-path,-classfile -Werror -cp "$(validator/tools/kafka-libs 4.2.2)/*" -d "$classes" \
  tests/e2e/support/*.java tests/e2e/sweep/Application.java tests/e2e/foresight/ShareReader.java
