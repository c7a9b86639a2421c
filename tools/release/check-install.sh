#!/usr/bin/env bash
# Installs the last commit outside the checkout, from an archive and from a git URL, and has each binary store a file.
set -euo pipefail
checkout=$(git -C "$(dirname "$0")" rev-parse --show-toplevel)
scratch=$(mktemp -d)
server=
trap '[[ -z $server ]] || kill "$server"; rm -rf "$scratch"' EXIT

stores_a_file() {
  local tuskfs=$1 home ready
  home=$(mktemp -d "$scratch/home-XXXX")
  cd "$home"
  "$tuskfs" version
  mkfifo ready
  HOME=$home XDG_CONFIG_HOME=$home "$tuskfs" up --port 0 >ready &
  server=$!
  read -r ready <ready
  head -c 3000000 /dev/urandom >sent
  "$tuskfs" dfs --config "${ready##*HADOOP_CONF_DIR=}" -put sent /
  "$tuskfs" dfs --config "${ready##*HADOOP_CONF_DIR=}" -cat /sent | cmp - sent
  kill "$server"
  wait "$server"
  server=
  echo "$tuskfs stored a file"
}

git clone --quiet "$checkout" "$scratch/clone"
cd "$scratch/clone"
go run ./tools/release "$(go env GOOS)/$(go env GOARCH)"
(cd dist && shasum --algorithm 256 --check SHA256SUMS)
tar -xzf dist/*.tar.gz -C "$scratch"
stores_a_file "$scratch"/tuskfs_*/tuskfs

GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0="url.file://$scratch/clone.insteadOf" GIT_CONFIG_VALUE_0=https://github.com/tuskfs/tuskfs \
  GOPRIVATE=github.com/tuskfs GOBIN=$scratch/bin CGO_ENABLED=0 \
  go install "github.com/tuskfs/tuskfs/tools/tuskfs@$(git -C "$scratch/clone" rev-parse HEAD)"
stores_a_file "$scratch/bin/tuskfs"
