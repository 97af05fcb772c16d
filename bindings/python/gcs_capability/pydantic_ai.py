"""Governed tools for Pydantic AI."""

import base64
from typing import Any

from pydantic_ai import BinaryContent, RunContext
from pydantic_ai import Tool as AgentTool
from pydantic_ai.exceptions import ToolFailed

from ._tools import Tools
from ._values import Caller, Tool


def governed_tools(tools: Tools, caller: Caller) -> list[AgentTool[Any]]:
    """What `caller` is offered now, for `Agent(model, tools=...)`."""
    return [_adapted(tools, caller, tool) for tool in tools.offer(caller).tools]


def _adapted(tools: Tools, caller: Caller, tool: Tool) -> AgentTool[Any]:
    async def invoke(context: RunContext[Any], /, **arguments: object) -> object:
        reply = await tools.acall_for_model(caller, tool.name, arguments, context.tool_call_id or "")
        if reply.is_error:
            raise ToolFailed(reply.text)

        images = [BinaryContent(base64.b64decode(data), media_type=kind) for kind, data in reply.images]
        return [reply.text, *images] if images else reply.text

    return AgentTool.from_schema(invoke, tool.name, tool.description, tool.input_schema, takes_ctx=True)
