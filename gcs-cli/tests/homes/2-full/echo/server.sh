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
