from datetime import UTC, date, datetime
from enum import Enum
from typing import Literal

import pytest
from pydantic import BaseModel, Field, create_model

from tck_adapters import Entity, Episode, Fact, Ingestion, Ontology
from tck_adapters.backends.graphiti.ontology import OntologyArguments
from tck_adapters.backends.graphiti.script import Script

AT = datetime(2020, 1, 1, tzinfo=UTC)


def episode(id, text):
    fact = Fact(source=Entity(name="A"), relation="R", target=Entity(name=id), text=text)
    return Episode(id=id, text=id, at=AT, facts=(fact,))


def script():
    episodes = (episode("note1", "old"), episode("note2", "new"))
    return Script(Ingestion(group="g", episodes=episodes, conflicts=(("old", "new"),)))


def asked(name, **fields):
    return create_model(name, __module__="graphiti_core.prompts", **fields)


def prompt(**sections):
    tags = {name.replace("_", " "): body for name, body in sections.items()}
    return "\n".join(f"<{tag}>\n{body}\n</{tag}>" for tag, body in tags.items())


def test_only_the_current_episode_is_extracted():
    text = prompt(PREVIOUS_MESSAGES="note1", CURRENT_MESSAGE="note2")
    assert [e["fact"] for e in script().answer(asked("ExtractedEdges"), text)["edges"]] == ["new"]


@pytest.mark.parametrize(
    ("others", "contradicted"),
    [
        ([{"idx": 1, "fact": "else"}], [0]),
        ([{"idx": 0, "fact": "else"}, {"idx": 1, "fact": "old"}], [1]),
    ],
)
def test_both_ways_of_numbering_candidates_are_answered(others, contradicted):
    text = prompt(
        EXISTING_FACTS=[{"idx": 0, "fact": "old"}],
        FACT_INVALIDATION_CANDIDATES=others,
        NEW_FACT="new",
    )
    judge = script()
    assert judge.answer(asked("EdgeDuplicate"), text)["contradicted_facts"] == contradicted
    judged = {each.offered: each.judgment for each in judge.seen.comparisons}
    assert judged == {"old": "conflict", "else": "no-conflict"}


@pytest.mark.parametrize(
    ("model", "text"),
    [
        (asked("SomethingNew"), ""),
        (asked("EdgeTimestamps"), prompt(FACT="never told")),
        (asked("EdgeTimestamps", a_new_field=(int, ...)), prompt(FACT="new")),
        (asked("ExtractedEdges"), prompt(CURRENT_MESSAGE="another text")),
        (None, ""),
    ],
)
def test_what_cannot_be_answered_is_recorded(model, text):
    failing = script()
    with pytest.raises((LookupError, ValueError)):
        failing.answer(model, text)
    assert len(failing.seen.script_errors) == 1


def test_the_required_attributes_of_a_users_type_are_filled():
    class Part(BaseModel):
        size: int = Field(gt=4)

    class Order(BaseModel):
        code: str = Field(min_length=3)
        day: date
        share: float = Field(le=0.5)
        state: Enum("State", {"open": "open"})
        kind: Literal["a", "b"]
        parts: list[Part] = Field(min_length=1)
        note: str | None

    assert Order(**script().answer(Order, "")).parts[0].size == 5


def test_an_ontology_survives_the_round_trip():
    relations = {"R": (("A", "B"), ("B", None)), "S": (("A", "B"),)}
    ontology = Ontology(entity_types=("A", "B"), relations=relations)
    assert OntologyArguments.of(ontology).neutral() == ontology


def test_slips_in_the_map_are_named():
    arguments = OntologyArguments(
        entity_types={"A": BaseModel},
        edge_types={"R": BaseModel},
        edge_type_map={("a", "Entity"): ["r"]},
    )
    assert arguments.slips() == ["'a' is not in entity_types", "'r' is not in edge_types"]
    assert arguments.neutral().relations == {"R": ((None, None),)}
