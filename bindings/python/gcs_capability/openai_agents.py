"""Governed tools for the OpenAI Agents SDK."""

import json
from typing import Any

from agents import FunctionTool, ToolOutputImage, ToolOutputText
from agents import Tool as AgentTool
from agents.tool_context import ToolContext

from ._tools import Tools
from ._values import Caller, Tool


def governed_tools(tools: Tools, caller: Caller) -> list[AgentTool]:
    """What `caller` is offered now, for `Agent(tools=...)`."""
    return [_adapted(tools, caller, tool) for tool in tools.offer(caller).tools]


def _adapted(tools: Tools, caller: Caller, tool: Tool) -> FunctionTool:
    async def invoke(context: ToolContext[Any], written: str) -> object:
        try:
            arguments = json.loads(written or "{}")
        except (ValueError, RecursionError) as error:
            return f"Error: nothing was sent, since the arguments are not JSON: {error}."

        reply = await tools.acall_for_model(caller, tool.name, arguments, context.tool_call_id)
        images = [ToolOutputImage(image_url=f"data:{kind};base64,{data}") for kind, data in reply.images]
        return [ToolOutputText(text=reply.text), *images] if images else reply.text

    return FunctionTool(tool.name, tool.description, tool.input_schema, invoke, strict_json_schema=False)
