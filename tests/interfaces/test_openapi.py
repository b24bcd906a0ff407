import os

import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis.strategies import one_of
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import content_type_conformance, response_schema_conformance

EXAMPLES = 100 if os.environ.get("RECALL_FAULTS") == "long" else 5


@pytest.mark.filterwarnings("ignore")
def test_generated_requests_find_no_server_error_and_answers_fit_their_schemas(server, memory):
    memory.add("The queue lives in Postgres", "decision", tags=["queue"], metadata={"team": "ops"})
    memory.add("Always run the linter", "rule")
    memory.context("where does the queue live?")
    schema = schemathesis.openapi.from_dict(server.owner.get("/api/openapi.json").json())
    checks = [not_a_server_error, content_type_conformance, response_schema_conformance]
    headers = {"Authorization": f"Bearer {server.tokens.owner}"}
    tried = set()

    for operation in (each.ok() for each in schema.get_all_operations()):
        modes = (operation.as_strategy(generation_mode=mode) for mode in schemathesis.GenerationMode)

        @settings(
            max_examples=EXAMPLES,
            deadline=None,
            database=None,
            derandomize=True,
            phases=[Phase.generate],
            suppress_health_check=list(HealthCheck),
        )
        @given(case=one_of(*modes))
        def send(case):
            case.call_and_validate(base_url=server.url, headers=headers, checks=checks, timeout=120)
            tried.add(case.operation.label)

        send()

    assert len(tried) == schema.statistic.operations.total
