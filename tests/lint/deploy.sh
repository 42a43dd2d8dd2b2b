#!/usr/bin/env bash
# Checks each file in deploy/ with its own tool. Nothing is started: that would need a container engine.
set -euo pipefail
cd "$(dirname "$0")/../.."

tests/setup/deploy.sh
tests/setup/terraform.sh
tools=${XDG_CACHE_HOME:-$HOME/.cache}/kafconf/tools
PATH=$tools/deploy/conda/bin:$tools/deploy/debian/usr/bin:$tools/deploy/python/bin:$tools/terraform/http/bin:$PATH
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

hadolint deploy/Containerfile
POSTGRES_PASSWORD=dummy KAFCONF_ADMIN_TOKEN=dummy docker-compose --file deploy/compose.yaml config --quiet
kubernetes-validate --strict --quiet deploy/kubernetes/*.yaml
promtool check rules deploy/prometheus/alerts.yaml
promtool test rules tests/lint/alerts.test.yaml

# systemd wants the program to exist, and exits 0 after most complaints.
for unit in deploy/systemd/*.service; do
  sed 's|/usr/local/bin/kafconf|/bin/true|' "$unit" >"$scratch/$(basename "$unit")"
done
complaints=$(systemd-analyze verify "$scratch"/*.service 2>&1) || true
if grep kafconf <<<"$complaints"; then exit 1; fi

export CHECKPOINT_DISABLE=1 AWS_EC2_METADATA_DISABLED=true TF_CLI_CONFIG_FILE=$tools/terraform/http/terraformrc
terraform fmt -check -diff -recursive deploy/terraform
cp -r deploy/terraform "$scratch/module"
terraform -chdir="$scratch/module/example" init -input=false >/dev/null
terraform -chdir="$scratch/module/example" validate -no-color
