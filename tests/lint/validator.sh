#!/usr/bin/env bash
# Lints the catalog generator and the judge.
set -euo pipefail
cd "$(dirname "$0")/../../validator/tools"

classes=$(mktemp -d)
trap 'rm -rf "$classes"' EXIT
javac -Xlint:all,-path,-classfile -Werror -cp "$(./kafka-libs 4.2.2)/*" -d "$classes" ./*.java
