"""The retrievers and the tools, each inside its real framework."""

import importlib
import sys

import pytest
from driving import write
from langchain_core.messages import AIMessage, HumanMessage
from langchain_tests.integration_tests.retrievers import RetrieversIntegrationTests

from recall.integrations.langchain import RecallRetriever

NOTES = [{"text": f"Invoices are kept for {years} years", "metadata": {"years": years}} for years in (5, 7, 10, 30)]


class TestLangChainsStandardTests(RetrieversIntegrationTests):
    retriever_constructor = RecallRetriever
    retriever_query_example = "invoices"

    @pytest.fixture(autouse=True)
    def _filled(self, memory):
        memory.add_many(NOTES)
        self.memory = memory

    @property
    def retriever_constructor_params(self):
        return {"memory": self.memory}


async def test_langchain_passes_filters_and_its_messages_can_be_captured(memory):
    saved = memory.add_many(NOTES)
    retriever = RecallRetriever(memory=memory, search_kwargs={"where": {"years": 7}})
    (document,) = retriever.invoke("invoices")
    assert (document.id, document.page_content, document.metadata["years"]) == (saved[1].id, saved[1].text, 7)
    assert len(await retriever.ainvoke("invoices", k=2, where={"years": {"$gt": 5}})) == 2
    usual = RecallRetriever(memory=memory, search_kwargs={"k": 1, "filter": {"years": {"$gt": 5}}})
    assert [len(usual.invoke("invoices", **more)) for more in ({}, {"k": 9})] == [1, 3]
    (proposal,) = memory.capture([HumanMessage("We decided to use Postgres for billing."), AIMessage("Fine.")])
    assert proposal.category == "decision"


async def test_llama_index_answers_from_the_retrieved_nodes(memory):
    from llama_index.core.llms import MockLLM
    from llama_index.core.query_engine import RetrieverQueryEngine

    from recall.integrations.llama_index import RecallRetriever

    memory.add_many(NOTES)
    retriever = RecallRetriever(memory, 2, where={"years": {"$gte": 7}})
    assert [each.metadata["years"] >= 7 for each in await retriever.aretrieve("invoices")] == [True, True]
    prompt = str(RetrieverQueryEngine.from_args(retriever, llm=MockLLM()).query("invoices kept 30 years?"))  # An echo.
    assert "kept for 30 years" in prompt
    assert ("score" in prompt, str(memory.path) in prompt) == (False, False)


def test_two_passages_of_one_file_are_two_nodes(memory):
    from recall.integrations.llama_index import RecallRetriever

    sections = (f"# {name}\n\n" + f"The {name} are counted in spring. " * 40 for name in ("otters", "herons"))
    memory.index(write("river.md", "\n\n".join(sections)))
    first, second, again = (RecallRetriever(memory).retrieve(name)[0] for name in ("otters", "herons", "otters"))
    assert second.node_id != first.node_id == again.node_id


async def test_an_openai_agent_remembers_and_finds_within_its_namespace(memory):
    from agents import Agent, RunConfig, Runner, ToolCallOutputItem
    from agents.testing import ScriptedModel, assistant_message, function_call

    from recall.integrations.openai_agents import recall_tools

    memory.namespace("bob").add("My diet is steak")
    memory.namespace("ana").add("My diet is a secret", sensitivity="private")
    calls = {"remember": {"text": "My diet is vegetarian"}, "search": {"query": "diet"}, "get": {"id": "none"}}
    steps = [[function_call(f"memory_{name}", given, call_id=name)] for name, given in calls.items()]
    model = ScriptedModel([*steps, [assistant_message("Done")]])
    agent = Agent(name="Cook", model=model, tools=recall_tools(memory.namespace("ana")))
    result = await Runner.run(agent, "Hello", run_config=RunConfig(tracing_disabled=True))
    _, found, missing = [item.output for item in result.new_items if isinstance(item, ToolCallOutputItem)]
    assert [word in found for word in ("<recalled-memories>", "vegetarian", "steak", "secret")] == [1, 1, 0, 0]
    assert "no memory has the id" in missing
    assert "A question" in agent.tools[0].params_json_schema["properties"]["query"]["description"]


def test_a_missing_framework_names_its_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "langchain_core.retrievers", None)
    monkeypatch.delitem(sys.modules, "recall.integrations.langchain")
    with pytest.raises(ImportError, match=r"recall-index\[langchain\]"):
        importlib.import_module("recall.integrations.langchain")
