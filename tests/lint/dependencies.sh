#!/usr/bin/env bash
# Checks that the build holds one TLS stack and no OpenSSL, and that dependencies run one way.
set -euo pipefail
cd "$(dirname "$0")/../.."

crates() { cargo tree --locked --edges normal --prefix none --format '{p}' "$@" | cut -d' ' -f1,2 | sort -u; }
refuse() {
  if grep -E "^($2) " <<<"$3"; then
    echo "$1" >&2
    exit 1
  fi
}

all=$(crates --workspace)
refuse "a second TLS stack has come in" 'ring|openssl-sys|native-tls' "$all"
refuse "two versions of this crate have come in" 'rustls|hyper' "$(cut -d' ' -f1 <<<"$all" | uniq -d | sed 's/$/ /')"
refuse "the validator and the planner do no I/O" 'tokio|reqwest|sqlx|hyper' "$(crates -p kafconf-planner)"
refuse "the small build only checks" 'tokio|rustls|kafconf-planner' "$(crates -p kafconf --no-default-features)"
refuse "only the binary uses the fleet" 'kafconf-fleet' "$(crates -p kafconf-api)"
refuse "the wire types rest on the pure crates alone" 'kafconf-(registry|admin|msk|fleet)' "$(crates -p kafconf-openapi)"
refuse "the registry knows nothing of HTTP" 'reqwest|hyper' "$(crates -p kafconf-registry)"
refuse "only the engine joins registry and brokers" 'kafconf-(admin|msk)' "$(crates -p kafconf-registry)"
refuse "only the engine joins registry and brokers" 'kafconf-registry' "$(crates -p kafconf-admin -p kafconf-msk -p kafconf-fleet)"
refuse "the doors go through the engine" 'kafconf-(registry|admin|msk)' "$(crates -p kafconf-api --depth 1)"
