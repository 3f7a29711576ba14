"""What /openapi.json says is complete and true."""

import pytest

from tests.examples import SIMPLE, two_groups
from trajecta.registry import parse_spec


@pytest.fixture
def document(api):
    return api.get("/openapi.json").json()


def test_every_field_and_parameter_has_a_description(document):
    fields = {
        f"{name}.{field}": about
        for name, schema in document["components"]["schemas"].items()
        for field, about in schema.get("properties", {}).items()
    }
    for path, operations in document["paths"].items():
        for operation in operations.values():
            fields |= {f"{path} {each['name']}": each for each in operation.get("parameters", [])}
    assert len(fields) > 400
    assert [name for name, about in fields.items() if not about.get("description")] == []


def defaults(schema):
    optional = schema["properties"].keys() - schema.get("required", [])
    return {name: schema["properties"][name]["default"] for name in optional}


@pytest.mark.parametrize(
    ("name", "least"),
    [
        ("TrajectoriesSpec", {}),
        ("AssignSpec", {"analysis": "assign", "job": "x"}),
        ("LatentClassesSpec", {"analysis": "latent_classes"}),
        ("StatesSpec", {"analysis": "connectivity_states"}),
        (
            "FluctuationsSpec",
            {"analysis": "connectivity_fluctuations"},
        ),
    ],
)
def test_the_stated_defaults_are_those_that_a_job_gets(document, name, least):
    schemas = document["components"]["schemas"]
    assert set(schemas[name].get("required", [])) == least.keys()
    assert parse_spec(least) == parse_spec(defaults(schemas[name]) | least)
    members = schemas[name]["properties"].get("methods", {}).get("items", {})
    for algorithm, reference in members.get("discriminator", {}).get("mapping", {}).items():
        member, given = schemas[reference.rpartition("/")[2]], {"algorithm": algorithm}
        if "representation" in member.get("required", []):
            given["representation"] = "visits"
        (resolved,) = parse_spec(least | {"methods": [given]}).model_dump()["methods"]
        chosen = resolved.get("representation")
        apply = {
            name: value
            for name, value in defaults(member).items()
            if chosen in member["properties"][name].get("x-distances", [chosen])
        }
        assert resolved == apply | given


def test_a_jobs_resolved_spec_can_be_sent_again(api):
    methods = [{"k": 2}, {"algorithm": "hierarchical", "threshold": 3}, {"algorithm": "dbscan"}]
    methods += [{"algorithm": "gmm", "representation": "baseline", "k": 2}]
    first = api.run(SIMPLE | {"dataset": api.upload(two_groups()), "methods": methods})
    second = api.run(api.get(first).json()["spec"])
    assert api.get(f"{second}/result").json() == api.get(f"{first}/result").json()
