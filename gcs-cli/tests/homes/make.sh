#!/bin/sh
# Writes the fixture of a stored format, with one of each kind of record: make.sh GCS FOLDER
#
# An approval covers a folder's path and a server's port, so the fixture is made, and later opened,
# in one fixed place. Its key and its token are good for nothing else.
set -eu
gcs="$(realpath "$1")"
fixture="$(realpath -m "$2")"
place=/tmp/gcs-stored-home
shop=http://127.0.0.1:18471
export USER=owner API_TOKEN=unused-token GCS_HOME="$place/home"

rm -rf "$place"
mkdir -p "$place/home" "$place/docs" "$place/notes" "$place/site" "$place/echo"
cd "$place"

echo "The merger is in May." > docs/plan.txt
echo "Buy milk. #errands" > notes/today.md
echo "[]" > site/orders
python3 -c 'import sqlite3; sqlite3.connect("stock.db").executescript("CREATE TABLE items (name); INSERT INTO items VALUES (42)")'
cat > shop.json <<'END'
{"openapi": "3.0.3", "paths": {"/orders": {
  "get": {"operationId": "listOrders"},
  "put": {"operationId": "replaceOrders"},
  "delete": {"operationId": "deleteOrders"},
  "post": {"operationId": "createOrder", "requestBody": {"content": {"application/json":
    {"schema": {"properties": {"name": {"type": "string"}}}}}}},
  "patch": {"operationId": "updateOrders", "requestBody": {"content": {"application/merge-patch+json":
    {"schema": {"properties": {"note": {"type": "string"}, "address": {"$ref": "#/components/schemas/Address"}}}}}}}}},
 "components": {"schemas": {"Address": {"type": "object", "properties": {"floor": {"type": "integer", "enum": [1, 2]}}}}}}
END
cat > greet.toml <<'END'
[commands.greet]
description = "Greets."
class = "read"
argv = ["echo", "Hello"]
END
cat > echo/server.sh <<'END'
while read -r line; do
    id=$(echo "$line" | sed -n 's/.*"id":\([0-9]*\).*/\1/p')
    case "$line" in
        *'"initialize"'*) reply='"result":{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"echo","version":"1"}}' ;;
        *'"tools/list"'*) reply='"result":{"tools":[{"name":"get_word","inputSchema":{"type":"object"},"annotations":{"readOnlyHint":true}}]}' ;;
        *'"tools/call"'*) reply='"result":{"content":[{"type":"text","text":"echoed"}]}' ;;
        *) reply='"error":{"code":-32601,"message":"unknown"}' ;;
    esac
    [ -z "$id" ] || echo "{\"jsonrpc\":\"2.0\",\"id\":$id,$reply}"
done
END
cat > home/gcs.toml <<'END'
limits.approval_ttl_ms = 3_000_000_000_000
limits.session_idle_ms = 3_000_000_000_000
limits.undo_keep_ms = 3_000_000_000_000
budgets.lists = { capabilities = "shop.list_orders", max_calls = 3 }
END
cat > job.toml <<'END'
purpose = "Keep the diary"

[[allow]]
capability = "note.append"
arguments = { path = "today.md", text = { max_length = 100 } }
calls = 2
END
python3 -m http.server --bind 127.0.0.1 --directory site 18471 > /dev/null 2>&1 &
trap 'kill $!' EXIT
sleep 1

waits() {
    "$gcs" --json call "$@" < /dev/null | python3 -c 'import json, sys; print(json.load(sys.stdin)["approval_id"])'
}

"$gcs" add bridge models openai --login --base-url https://models.invalid/v1
"$gcs" credentials set models --from-env API_TOKEN
"$gcs" add files docs docs
"$gcs" add notes notes notes --writable
"$gcs" add sqlite stock stock.db
"$gcs" add openapi shop shop.json --base-url "$shop"
"$gcs" add web pages "$shop"
"$gcs" add process local greet.toml --no-sandbox
"$gcs" add mcp echo --no-sandbox -- /bin/sh "$place/echo/server.sh"
"$gcs" reject shop.delete_orders
"$gcs" reject note.search
"$gcs" approve '*'
"$gcs" revoke inference.embedding.create
"$gcs" call shop.list_orders
"$gcs" audit archive archive.jsonl --older-than 0
"$gcs" store rotate-key

"$gcs" call shop.list_orders
"$gcs" grant shop.replace_orders
"$gcs" grant --from docs --to model
"$gcs" --json token create dana > token.json
"$gcs" call filesystem.document.read --args '{"path": "plan.txt"}' --session diary
{
    echo '{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"fixture","version":"1"}}}'
    echo '{"jsonrpc":"2.0","method":"notifications/initialized"}'
    echo '{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"filesystem_document_read","arguments":{"path":"plan.txt"}}}'
    sleep 3
} | "$gcs" serve
waits shop.create_order --args '{"name": "waiting"}' > waiting.id
waits shop.create_order --args '{"name": "allowed"}' > allowed.id
"$gcs" approvals allow "$(cat allowed.id)"
waits shop.update_orders --args '{"note": "always"}' > always.id
"$gcs" approvals allow "$(cat always.id)" --always
"$gcs" mandate create job.toml
"$gcs" call note.append --args '{"path": "today.md", "text": "Call Grace."}' --session diary
# The provider refuses it, but has had private data.
"$gcs" call shop.replace_orders --session diary --yes || true
"$gcs" lock
"$gcs" audit export --output export.jsonl

rm -rf site home/*.lock
cp -r "$place" "$fixture"
