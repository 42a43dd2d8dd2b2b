#!/usr/bin/env bash
# Fetches the tiered storage plugin of Kafka's own tests, which keeps remote segments in a folder.
set -euo pipefail

target=${XDG_CACHE_HOME:-$HOME/.cache}/kafconf/tools/tiered
[ -f "$target/kafka-storage-4.2.2-test.jar" ] && exit

mkdir -p "$target"
cd "$target"
mvn --quiet --batch-mode dependency:copy -Dartifact=org.apache.kafka:kafka-storage:4.2.2:jar:test -DoutputDirectory="$target"
