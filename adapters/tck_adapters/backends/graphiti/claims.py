"""What each path's own docs promise, in the release that is installed."""

from typing import Final

from graphiti_core import Graphiti
from graphiti_core.utils.maintenance.edge_operations import resolve_extracted_edges

from tck_adapters.backends.graphiti.paths import FLAG, Path
from tck_adapters.contract.adapter import Claim

_GUIDE: Final = "https://help.getzep.com/v4/graphiti"
_CODE: Final = "https://github.com/getzep/graphiti/blob/v{version}/graphiti_core/{file}"
_RESOLVER: Final = "resolve_extracted_edges"

_STRICTNESS: Final = {
    "add_episode_bulk": "promises only that strictness discards facts of undeclared types",
    _RESOLVER: "promises only that strictness drops a declared type between the wrong entities",
    "_extract_and_resolve_edges": "does not mention strictness, and the method is private",
}


def strictness_docs(path: Path, version: str) -> str:
    if path.name not in _STRICTNESS or "strict" not in path.shape.strictness:
        return ""
    return f"The docstring of {path.name} {_STRICTNESS[path.name]}: {_link(path.name, version)}"


def claims_for(path: Path, version: str) -> dict[str, Claim]:
    def docstring_of(name: str, word: str, says: str) -> Claim:
        return Claim(word=word, source=_link(name, version), note=f"{name}'s docstring {says}.")

    own_docs = _docstring(path.name)
    claims = {
        "isolation": Claim(
            word="apart",
            source=f"{_GUIDE}/core-concepts/graph-namespacing",
            note="Each group_id is an isolated graph.",
        )
    }
    if "invalidat" in own_docs and "does not perform edge invalidation" not in own_docs:
        claims["supersede"] = docstring_of(
            path.name, "superseded", "says that it invalidates facts"
        )
    if "duplicat" in own_docs:
        claims["idempotent"] = docstring_of(path.name, "one-edge", "says that it deduplicates")
    if path.name == "add_triplet":
        claims["idempotent"] = Claim(
            word="one-edge",
            source=f"{_GUIDE}/working-with-data/adding-fact-triples",
            note="A triple is deduplicated against the graph.",
        )
    if path.shape.strictness and "renamed" in _docstring(_RESOLVER):
        says = "says that a mismatch gets the generic name unless strict"
        claims["lenient-signature"] = docstring_of(_RESOLVER, "renamed", says)
    if FLAG in own_docs and path.name == _RESOLVER:
        says = "says that strictness drops a mismatch"
        claims["strict-signature"] = docstring_of(path.name, "dropped", says)
    if FLAG in own_docs and path.name == "add_episode_bulk":
        says = "says that strictness discards facts of undeclared types"
        claims["strict-undeclared"] = docstring_of(path.name, "dropped", says)
    return {f"memory.{name}": claim for name, claim in claims.items()}


def _docstring(name: str) -> str:
    function = resolve_extracted_edges if name == _RESOLVER else getattr(Graphiti, name)
    return " ".join((function.__doc__ or "").split())


def _link(name: str, version: str) -> str:
    file = "utils/maintenance/edge_operations.py" if name == _RESOLVER else "graphiti.py"
    return _CODE.format(version=version, file=file)
