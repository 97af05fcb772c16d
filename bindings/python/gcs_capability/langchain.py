"""Governed tools for LangChain."""

from typing import Any

from langchain_core.tools import BaseTool, ToolException

from ._tools import Tools
from ._values import Caller, Reply


def governed_tools(tools: Tools, caller: Caller) -> list[BaseTool]:
    """What `caller` is offered now, for `create_agent(model, tools)`."""
    return [
        _Governed(name=tool.name, description=tool.description, args_schema=tool.input_schema, via=(tools, caller))
        for tool in tools.offer(caller).tools
    ]


class _Governed(BaseTool):
    via: tuple[Any, Any]
    handle_tool_error: bool = True

    def _to_args_and_kwargs(self, tool_input: Any, tool_call_id: str | None) -> tuple[tuple[Any, ...], dict[str, Any]]:
        # As one value, since an argument may have any name, even `self` or `config`.
        return (tool_input, tool_call_id or ""), {}

    def _run(self, arguments: object, tool_call_id: str) -> object:
        tools, caller = self.via
        return _content(tools.call_for_model(caller, self.name, arguments, tool_call_id))

    async def _arun(self, arguments: object, tool_call_id: str) -> object:
        tools, caller = self.via
        return _content(await tools.acall_for_model(caller, self.name, arguments, tool_call_id))


def _content(reply: Reply) -> object:
    if reply.is_error:
        raise ToolException(reply.text)
    images = [{"type": "image", "base64": data, "mime_type": kind} for kind, data in reply.images]
    return [{"type": "text", "text": reply.text}, *images] if images else reply.text
