"""Requests made up from the OpenAPI schema never give a 500, and replies keep to it."""

from contextlib import suppress
from unittest import SkipTest

import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from hypothesis.errors import Unsatisfiable
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import (
    content_type_conformance,
    response_schema_conformance,
    status_code_conformance,
)

from tests.support.corpus import prompts, vote
from tests.support.service import Service

CHECKS = [
    not_a_server_error,
    status_code_conformance,
    content_type_conformance,
    response_schema_conformance,
]


@pytest.fixture(scope="module")
def scene(tmp_path_factory, postgres):
    """On PostgreSQL, the stricter database. No job runs, so none acts on a made-up address."""
    home = tmp_path_factory.mktemp("schema") / "home"
    with Service(home, "--no-jobs", database_url=postgres.new_database()) as service:
        worker = service.spawn("worker")
        project = service.project([*prompts(), vote()])
        labeller = service.labeller(project)
        real = {"slug": project.slug, "assignment_id": labeller.task()["id"]}
        service.kill(worker)
        yield service, labeller, real


@pytest.mark.parametrize("mode", schemathesis.GenerationMode)
def test_no_request_gives_a_server_error(scene, mode, subtests):
    service, labeller, real = scene

    @settings(max_examples=5, phases=[Phase.generate], suppress_health_check=list(HealthCheck))
    @given(data=st.data())
    def check(operation, data):
        case = data.draw(operation.as_strategy(generation_mode=mode))
        if case.method != "DELETE":
            named = case.path_parameters
            named.update({name: value for name, value in real.items() if name in named})
        token = labeller.invitation.token if "assignments" in case.path else service.token
        case.call_and_validate(headers={"Authorization": f"Bearer {token}"}, checks=CHECKS)

    schema = schemathesis.openapi.from_url(f"{service.url}/openapi.json")
    # Checking an endpoint would call whatever address had been made up for it.
    for found in schema.exclude(path_regex="/check$").get_all_operations():
        with subtests.test(found.ok().label), suppress(Unsatisfiable, SkipTest):
            check(found.ok())
