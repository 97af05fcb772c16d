"""Each framework's own fake model reads a note, and then tries to erase it, which the person denies."""

import asyncio

import agents
import agents.testing
import pydantic_ai
import pytest
from gcs_capability import Caller, langchain, openai_agents
from gcs_capability import pydantic_ai as for_pydantic
from langchain.agents import create_agent
from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
from langchain_core.messages import AIMessage, ToolMessage
from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart, ToolReturnPart
from pydantic_ai.models.function import FunctionModel

ADA = Caller("ada", session="chat")
CALLS = [("note_read", {"title": "plan"}), ("note_erase", {"title": "plan"})]
agents.set_tracing_disabled(True)


def with_openai_agents(tools):
    steps = [[agents.testing.function_call(name, given, call_id=name)] for name, given in CALLS]
    model = agents.testing.ScriptedModel([*steps, [agents.testing.assistant_message("Done.")]])

    agent = agents.Agent("clerk", model=model, tools=openai_agents.governed_tools(tools, ADA))
    items = asyncio.run(agents.Runner.run(agent, "Go.")).new_items
    return [item.output for item in items if isinstance(item, agents.ToolCallOutputItem)]


def langchain_agent(tools):
    class Model(GenericFakeChatModel):
        def bind_tools(self, tools, **_):
            assert tools[0].tool_call_schema["properties"]["title"]["type"] == "string"
            return self

    steps = [AIMessage("", tool_calls=[{"name": name, "args": given, "id": name}]) for name, given in CALLS]
    return create_agent(Model(messages=iter([*steps, "Done."])), langchain.governed_tools(tools, ADA))


def with_langchain(tools):
    messages = langchain_agent(tools).invoke({"messages": ["Go."]})["messages"]
    return [message.content for message in messages if isinstance(message, ToolMessage)]


def with_async_langchain(tools):
    messages = asyncio.run(langchain_agent(tools).ainvoke({"messages": ["Go."]}))["messages"]
    return [message.content for message in messages if isinstance(message, ToolMessage)]


def with_pydantic_ai(tools):
    steps = iter([*(ToolCallPart(name, given, name) for name, given in CALLS), TextPart("Done.")])
    model = FunctionModel(lambda *_: ModelResponse([next(steps)]))

    agent = pydantic_ai.Agent(model, tools=for_pydantic.governed_tools(tools, ADA))
    messages = asyncio.run(agent.run("Go.")).all_messages()
    return [part.content for message in messages for part in message.parts if isinstance(part, ToolReturnPart)]


@pytest.mark.parametrize("run", [with_openai_agents, with_langchain, with_async_langchain, with_pydantic_ai])
def test_a_model_reads_and_is_told_of_a_denial(desk, run):
    desk.answer = False
    read, erased = run(desk.tools)

    assert (read, list(desk.notes)) == ("Leave at noon.", ["plan"])
    assert erased.startswith("Denied, and nothing was sent")
    logged = [record.get("tool_call_id") for record in desk.admin.request("log")]
    assert {"note_read", "note_erase"} <= set(logged)
