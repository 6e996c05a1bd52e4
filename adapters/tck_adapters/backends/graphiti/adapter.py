"""The memory facet on the real Graphiti. Runs in Graphiti's own environment."""

import os

# Importing Graphiti loads any `.env` in a folder above it, such as the user's home.
os.environ.update(PYTHON_DOTENV_DISABLED="1", GRAPHITI_TELEMETRY_ENABLED="false")

import asyncio
from functools import cached_property
from importlib.metadata import version
from typing import Any

from graphiti_core import Graphiti

from tck_adapters.backends.graphiti import store
from tck_adapters.backends.graphiti.claims import claims_for, strictness_docs
from tck_adapters.backends.graphiti.clients import KeepOrder, ScriptedLlm, WordEmbedder
from tck_adapters.backends.graphiti.ontology import OntologyArguments
from tck_adapters.backends.graphiti.own import Options
from tck_adapters.backends.graphiti.paths import Call
from tck_adapters.backends.graphiti.script import Script
from tck_adapters.contract.adapter import Description, Opened, Setup, Target
from tck_adapters.contract.memory import Ingested, Ingestion, IngestionPath, StoredFact
from tck_adapters.errors import Refused

_VERSION = version("graphiti-core")
_OVERRIDES = (
    "the model, the embedder and the reranker are scripted",
    f"the store is Kuzu {version('kuzu')} in memory, with Graphiti's full-text indices added",
    "telemetry and .env files are off",
)
# One for the process, since a wrapper's module may hold locks that are bound to it.
_LOOP = asyncio.new_event_loop()


class GraphitiMemory:
    def describe(self, target: Target) -> Description:
        self._configure(target)
        # No vendor vouches for the user's wrapper.
        claims = {} if self._options.wrapper else claims_for(self._path, _VERSION)
        return Description(claims=claims)

    def open(self, setup: Setup) -> Opened:
        if setup.deployment:
            raise Refused("Graphiti has no settings of its own. Give a wrapper its `variables`.")
        self._configure(setup.target)
        return Opened(command=(self._path.name,), overrides=_OVERRIDES, runtime_version=_VERSION)

    def close(self) -> None:
        if "_graphiti" in vars(self):
            store.discard(self._graphiti.driver)

    def ingestion_path(self) -> IngestionPath:
        docs = "" if self._options.wrapper else strictness_docs(self._path, _VERSION)
        ontology = self._ontology and self._ontology.neutral()
        return self._path.shape.model_copy(update={"strictness_docs": docs, "ontology": ontology})

    def ingest(self, ingestion: Ingestion) -> Ingested:
        script = self._graphiti.llm_client.script = Script(ingestion)
        ontology = self._ontology or OntologyArguments.of(ingestion.ontology)
        call = Call(self._graphiti, ingestion.group, ingestion.episodes, ontology, ingestion.strict)
        try:
            _LOOP.run_until_complete(self._path.ingest(call))
        except Exception:
            if not script.seen.script_errors:
                raise
        return script.seen

    def search_facts(self, group: str, query: str) -> tuple[str, ...]:
        edges = _LOOP.run_until_complete(self._graphiti.search(query, group_ids=[group]))
        return tuple(edge.fact for edge in edges)

    def read_facts(self) -> tuple[StoredFact, ...]:
        return _LOOP.run_until_complete(store.every_fact(self._graphiti.driver))

    def _configure(self, target: Target) -> None:
        if target.live or target.endpoint:
            raise Refused("Graphiti runs only on the embedded store, with a scripted model.")
        self._options = Options.read(target.options)
        self._path = self._options.chosen_path()
        self._ontology = self._options.own_ontology()

    @cached_property
    def _graphiti(self) -> Any:
        return Graphiti(
            graph_driver=_LOOP.run_until_complete(store.empty_store()),
            llm_client=ScriptedLlm(),
            embedder=WordEmbedder(),
            cross_encoder=KeepOrder(),
        )
