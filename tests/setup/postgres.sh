#!/bin/sh
# Installs a PostgreSQL server, unless an initdb is on the PATH or in its usual place.
# The tests start their own instances of it.
set -eu

if command -v initdb >/dev/null || ls /usr/lib/postgresql/*/bin/initdb >/dev/null 2>&1; then
    exit 0
fi
"$(dirname "$0")/apt" postgresql
