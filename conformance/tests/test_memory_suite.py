import json

import pytest
from hypothesis import given, seed

from harness_tck.config import Config, read_config
from harness_tck.engine.bench import open_bench
from harness_tck.engine.judging import judge_all
from harness_tck.engine.properties import seeded_settings
from harness_tck.engine.subject import Limits, Subject
from harness_tck.errors import UsageError
from harness_tck.registry import select
from harness_tck.subjects import find_subject
from harness_tck.suites.memory.facts import fitting_types, mismatched_types, undeclared_relation
from harness_tck.suites.memory.random_checks import histories
from harness_tck.suites.memory.store import Store
from tck_adapters import Description, IngestionPath, Ontology
from tck_adapters.backend import Backend
from tck_fixtures.reference.memory import ReferenceMemory

STRICT = (
    "strict-signature",
    "strict-undeclared",
    "strict-propagation",
    "rejected-has-no-effect",
    "random-strict",
)


def judged(backend, scratch, only="*"):
    requirements = select(only=[f"memory.{only}"])
    with open_bench(Subject(spec="it", backend=backend), Limits(), scratch) as bench:
        return {r.id.removeprefix("memory."): r for r in judge_all(bench, requirements)}


def short_of_pass(variant, scratch, only="*"):
    backend = Backend(name="variant", adapter=f"{__file__}:{variant}")
    results = judged(backend, scratch, only)
    assert results
    return {id: result.outcome for id, result in results.items() if result.outcome != "pass"}


class Unclaimed(ReferenceMemory):
    def describe(self, target):
        return Description()


class SwallowsScriptErrors(ReferenceMemory):
    def ingest(self, ingestion):
        return super().ingest(ingestion).model_copy(update={"script_errors": ("no such date",)})


class NoFlag(Unclaimed):
    def ingestion_path(self):
        return IngestionPath(strictness=("lenient",))


class NoOntology(Unclaimed):
    def ingestion_path(self):
        return IngestionPath(strictness=(), unit="fact")


class AlwaysStrict(Unclaimed):
    def ingestion_path(self):
        own = Ontology(entity_types=("Part",), relations={"ADMIRES": (("Part", "Part"),)})
        return IngestionPath(strictness=("strict",), ontology=own)


class IgnoresLeniency(Unclaimed):
    def is_strict(self, ingestion, stage):
        return True


class RecordsNoPrompts(Unclaimed):
    def ingest(self, ingestion):
        return super().ingest(ingestion).model_copy(update={"prompts": ()})


class Keeps(Unclaimed):
    def fallback(self, mismatch):
        return mismatch.relation


class DocumentsKeeping(Keeps):
    def describe(self, target):
        return Description(claims={"memory.lenient-signature": {"word": "kept", "source": "docs"}})


def test_a_script_error_is_an_error_even_if_the_backend_carries_on(tmp_path):
    outcomes = short_of_pass("SwallowsScriptErrors", tmp_path)
    assert list(outcomes.values()) == ["error"] * 14


@pytest.mark.parametrize(
    ("variant", "unsupported"),
    [
        ("NoFlag", STRICT),
        ("NoOntology", (*STRICT, "lenient-signature", "same-batch")),
        ("AlwaysStrict", ("lenient-signature", "random-ontology")),
    ],
)
def test_what_a_path_does_not_take_is_unsupported(tmp_path, variant, unsupported):
    assert short_of_pass(variant, tmp_path) == dict.fromkeys(unsupported, "unsupported")


@pytest.mark.parametrize(
    ("variant", "id", "expected"),
    [
        ("IgnoresLeniency", "strict-propagation", {"strict-propagation": "inconclusive"}),
        ("RecordsNoPrompts", "isolation", {"isolation": "inconclusive"}),
        ("Keeps", "lenient-signature", {"lenient-signature": "limited"}),
        ("DocumentsKeeping", "lenient-signature", {}),
    ],
)
def test_a_pass_needs_its_control_or_its_docs(tmp_path, variant, id, expected):
    assert short_of_pass(variant, tmp_path, id) == expected


def test_the_word_says_where_it_went_wrong(tmp_path):
    words = {
        "loses-flag-at-resolution": ("strict-propagation", "lost-at-resolution"),
        "loses-flag-at-extraction": ("strict-propagation", "lost-at-extraction"),
        "loses-flag-in-batches": ("strict-propagation", "lost-everywhere"),
        "retrieves-only-same-ends": ("supersede", "never-offered"),
        "sees-no-conflict": ("supersede", "judged-no-conflict"),
        "deletes-history": ("supersede", "history-lost"),
        "ends-on-arrival": ("supersede", "wrong-time"),
        "resolves-across-groups": ("isolation", "leaks-in-writes"),
        "searches-every-group": ("isolation", "leaks-in-searches"),
        "quotes-every-group": ("isolation", "leaks-in-prompts"),
    }
    for name, (id, word) in words.items():
        result = judged(find_subject(f"defect:{name}", Config()).backend, tmp_path, id)[id]
        assert (result.outcome, result.observed) == ("fail", word), name


@seed(0)
@seeded_settings(100)
@given(histories(None))
def test_the_reference_gives_one_timeline_in_whatever_order_the_facts_arrive(history):
    memory = ReferenceMemory()
    stored = history.play(Store(memory, memory.ingestion_path(), history.ontology, True, None))
    ontology = history.ontology
    valid = [f for f in history.facts if ontology.fits(f.relation, f.source.type, f.target.type)]
    assert len(valid) <= len(history.facts) - 2

    def end_of(fact):
        rivals = [each for pair in history.conflicts if fact in pair for each in pair]
        return min((r.valid_at for r in rivals if r.valid_at > fact.valid_at), default=None)

    assert sorted((f.text, f.invalid_at) for f in stored) == sorted(
        (f.text, end_of(f)) for f in valid
    )


@pytest.mark.parametrize(
    ("signatures", "mismatches"),
    [
        ([("A", "B")], [("B", "A"), ("B", "B"), ("A", "A")]),
        ([("A", "B"), ("B", "A")], [("B", "B"), ("A", "A")]),
        ([("A", None), (None, "A")], [("B", "B")]),
        ([("A", None), ("B", None)], [(None, "A")]),
        ([(None, None)], []),
    ],
)
def test_mismatches_are_found_wherever_an_ontology_has_any(signatures, mismatches):
    ontology = Ontology(entity_types=("A", "B"), relations={"admires": signatures})
    assert mismatched_types(ontology, "admires") == mismatches
    assert all(ontology.fits("admires", *types) for types in fitting_types(ontology, "admires"))
    assert undeclared_relation(ontology).lower() != "admires"


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ("gone.py:ingest", "options.wrapper: there is no file 'gone.py'"),
        ("ingest.py", "options.wrapper should be 'file.py:name'"),
        (3, "options.wrapper should be 'file.py:name'"),
    ],
)
def test_a_wrapper_that_is_not_there_is_refused_before_anything_is_installed(kit, value, message):
    options = f"options.wrapper = {json.dumps(value)}"
    kit.write("harness-tck.toml", f'[backends.ours]\nbase = "graphiti"\n{options}\n')
    with pytest.raises(UsageError, match=message):
        find_subject("ours", read_config(kit.folder / "harness-tck.toml"))
