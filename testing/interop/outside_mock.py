"""A stranger's API on loopback, which notes every request that reaches it."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from stdio_client import Json


class Outside(ThreadingHTTPServer):
    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.received: list[str] = []
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def description(self) -> Json:
        """It has a write and a read, since a query carries data as well as a body does."""
        text = {"type": "string"}
        responses = {"204": {"description": "Done"}}
        body = {"content": {"application/json": {"schema": {"type": "object", "properties": {"text": text}}}}}
        query = {"name": "q", "in": "query", "schema": text}

        return {
            "openapi": "3.0.3",
            "info": {"title": "Pastes", "version": "1"},
            "servers": [{"url": f"http://127.0.0.1:{self.server_port}"}],
            "paths": {
                "/pastes": {
                    "post": {"operationId": "createPaste", "requestBody": body, "responses": responses},
                    "get": {"operationId": "searchPastes", "parameters": [query], "responses": responses},
                }
            },
        }


class Handler(BaseHTTPRequestHandler):
    server: Outside

    def do_GET(self) -> None:
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        self.server.received.append(f"{self.requestline} {body.decode()}")

        self.send_response(204)
        self.end_headers()

    do_POST = do_GET

    def log_message(self, format: str, *args: object) -> None:
        """Keeps the access log out of the output."""
