#!/bin/sh
# Writes a home with one of each kind of record, for a new stored format: make.sh GCS FOLDER
# Its key signs nothing but this fixture.
set -eu
export USER=owner API_TOKEN=unused GCS_HOME="$2"
mkdir "$2"
echo "limits.approval_ttl_ms = 3_000_000_000_000" > "$2/gcs.toml"
"$1" add bridge models openai --login --base-url https://models.invalid/v1
"$1" credentials set models --from-env API_TOKEN
"$1" approve '*'
"$1" store rotate-key
"$1" revoke inference.embedding.create
"$1" grant inference.model.list
"$1" token create dana > /dev/null
"$1" call inference.chat.complete --args '{"model": "m", "prompt": "p"}' < /dev/null || test $? = 4
find "$2" -type f ! -name gcs.toml ! -name node.key ! -name 'store.db*' ! -name trusted.keys -delete
