"""An MCP server on loopback that lists a service's tools, and counts the calls that reach it."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from stdio_client import Json


class MockService(ThreadingHTTPServer):
    def __init__(self, tools: list[Json]) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.tools = tools
        self.calls_received = 0
        self.url = f"http://127.0.0.1:{self.server_port}/mcp"
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def respond_to(self, method: str) -> Json:
        match method:
            case "initialize":
                server = {"name": "replay", "version": "1"}
                return {
                    "result": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": server}
                }
            case "tools/list":
                return {"result": {"tools": self.tools}}
            case "tools/call":
                self.calls_received += 1
                return {"result": {"content": [{"type": "text", "text": "Done."}]}}
            case _:
                return {"error": {"code": -32601, "message": "no such method"}}

    def handle_error(self, request: object, client_address: object) -> None:
        """Says nothing, since each `gcs serve` that ends resets its connections."""


class Handler(BaseHTTPRequestHandler):
    server: MockService
    protocol_version = "HTTP/1.1"
    # Buffered, so that a response is one packet and does not wait for a delayed acknowledgement.
    wbufsize = -1

    def do_POST(self) -> None:
        message = json.loads(self.rfile.read(int(self.headers["content-length"])))
        if "id" not in message:
            self.reply(202)
            return

        response = {"jsonrpc": "2.0", "id": message["id"], **self.server.respond_to(message["method"])}
        self.reply(200, json.dumps(response).encode())

    def do_GET(self) -> None:
        self.reply(405)

    do_DELETE = do_GET

    def reply(self, status: int, body: bytes = b"") -> None:
        self.send_response(status)
        self.send_header("content-type", "application/json")
        self.send_header("content-length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: object) -> None:
        """Keeps the access log out of the output."""
