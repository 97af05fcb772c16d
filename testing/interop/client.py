"""Drives the reference servers through `gcs serve` with the official Python client."""
import asyncio
import os
import sys

from mcp import Client, StdioServerParameters, types
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client
from mcp.shared._httpx_utils import create_mcp_http_client

work, url, token = sys.argv[1:]
TRANSPORTS = {
    "stdio": lambda: stdio_client(StdioServerParameters(command=os.environ["GCS"], args=["serve"], env=dict(os.environ))),
    "http": lambda: streamable_http_client(url, http_client=create_mcp_http_client({"authorization": f"Bearer {token}"})),
}


async def drive(transport, mode):
    forms = []

    async def fill_in(_, form):
        forms.append(form.message)
        return types.ElicitResult(action="accept", content={"decision": "allow"})

    async with Client(transport, mode=mode, elicitation_callback=fill_in) as client:

        async def call(name, **arguments):
            result = await client.call_tool(name, arguments)
            assert result.meta["gcs/attestation"]["outcome"] == "completed", result
            return str(result.content)

        assert client.protocol_version == ("2025-11-25" if mode == "legacy" else "2026-07-28")
        assert len((await client.list_tools()).tools) > 40
        assert "is 5" in await call("everything_get_sum", a=2, b=3)
        assert "hello.txt" in await call("git_git_status", repo_path=work)
        assert "entities" in await call("memory_read_graph")
        await call("files_write_file", path=f"{work}/new.txt", content=mode)
        assert len(forms) == 1 and open(f"{work}/new.txt").read() == mode
        assert (await client.read_resource("demo://resource/dynamic/text/1")).contents[0].text


for name, transport in TRANSPORTS.items():
    for mode in ("legacy", "auto"):
        asyncio.run(drive(transport(), mode))
        print(name, mode, "works")
