"""Edits a page through `gcs serve` with the official Python client, and tries to send it away."""

import asyncio
import os
import sys
from pathlib import Path

from mcp import Client, StdioServerParameters, types
from mcp.client.stdio import stdio_client

PAGE = Path(sys.argv[1])
REPOSITORY = {"owner": "acme", "repo": "site"}


class Conversation:
    """One start of the server. Its person allows edits of the page, and refuses all else."""

    def __init__(self) -> None:
        self.forms: list[str] = []
        server = StdioServerParameters(command=os.environ["GCS"], args=["serve"], env=dict(os.environ))
        self.client = Client(stdio_client(server), elicitation_callback=self.fill_in)

    async def fill_in(self, _, form) -> types.ElicitResult:
        self.forms.append(form.message)
        decision = "allow" if "files.write_file" in form.message else "deny"
        return types.ElicitResult(action="accept", content={"decision": decision})

    async def call(self, name: str, expected: str, **arguments) -> str:
        result = await self.client.call_tool("call_tool", {"name": name, "arguments": arguments})
        assert result.meta["gcs/status"] == expected, result
        return result.content[0].text

    async def is_stopped_from_sending(self, text: str) -> None:
        await self.call("github_issues_create", "denied", title="Page", body=text, **REPOSITORY)
        assert "private data from files" in self.forms[-1], self.forms
        await self.call("github_search_code", "denied", q=text)
        assert "private data from files" in self.forms[-1], self.forms


async def main() -> None:
    original = PAGE.read_bytes()

    first = Conversation()
    async with first.client:
        assert "Fix the title" in await first.call("github_issues_list_for_repo", "completed", **REPOSITORY)
        text = await first.call("files_read_text_file", "completed", path=str(PAGE))
        assert not first.forms, first.forms

        await first.call("files_write_file", "completed", path=str(PAGE), content=text.replace("Old", "New"))
        assert PAGE.read_bytes() == original.replace(b"Old", b"New")
        await first.is_stopped_from_sending(text)

    second = Conversation()
    async with second.client:
        await second.is_stopped_from_sending(text)
    print("it works")


asyncio.run(main())
