#!/usr/bin/env bash
# Tries kafconf on a real MSK cluster: one harmless change, and its rollback. Each asks first, and restarts every broker.
# A kafconf service must be running with AWS credentials. Further arguments go to `kafconf cluster add`.
set -euo pipefail

arn=${1:?usage: $0 CLUSTER_ARN [--role-arn ARN] [--bootstrap HOST:PORT --command-config FILE]}
shift
file=$(mktemp)
trap 'rm "$file"' EXIT
echo connections.max.idle.ms=601000 >"$file"

set -x
kafconf cluster add msk-trial --msk-arn "$arn" "$@"
kafconf cluster show msk-trial
kafconf apply msk-trial msk-trial --file "$file"
kafconf drift msk-trial
kafconf rollback msk-trial
kafconf cluster remove msk-trial
kafconf config delete msk-trial
