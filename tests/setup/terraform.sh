#!/usr/bin/env bash
# Installs Terraform, OpenTofu and a provider mirror on disk, so that tests need no provider registry.
# With `aws` as its argument it installs the aws provider (1.3 GB) instead of the http provider.
set -euo pipefail

provider=${1:-http}
case $provider in
  http) packages=(opentofu=1.11.5 terraform=1.15.5 terraform-provider-http=3.6.0) ;;
  aws) packages=(opentofu=1.11.5 terraform-provider-aws=6.46.0) ;;
  *) echo "usage: $0 [http|aws]" >&2 && exit 2 ;;
esac
prefix=${XDG_CACHE_HOME:-$HOME/.cache}/kafconf/tools/terraform/$provider
[[ $(cat "$prefix/installed" 2>/dev/null) == "${packages[*]}" ]] && exit 0

rm -rf "$prefix"
"$(dirname "$0")/conda" "$prefix" "${packages[@]}"

# The two programs look for a provider under different host names, and follow no symbolic link there.
host=$(basename "$prefix"/plugins/*)
mkdir "$prefix/mirror"
cp -al "$prefix/plugins/$host" "$prefix/mirror/$host"
cp -al "$prefix/plugins/$host" "$prefix/mirror/${host%.terraform.io}.opentofu.org"
printf 'provider_installation {\n  filesystem_mirror { path = "%s" }\n}\n' "$prefix/mirror" >"$prefix/terraformrc"
echo "${packages[*]}" >"$prefix/installed"
