"""Graphiti, the real library on an embedded store. Each caller path is a configuration."""

from tck_adapters.backend import Backend, Package

_EPISODE = Backend(
    name="graphiti",
    summary="Graphiti's add_episode, on an embedded store",
    adapter="tck_adapters.backends.graphiti.adapter:GraphitiMemory",
    # Graphiti imports httpx without declaring it, and up to 0.28.0 diskcache too.
    package=Package(
        name="graphiti-core", version="0.31.2", beside=("kuzu==0.11.3", "httpx", "diskcache")
    ),
    process="pooled",
    options={"path": "episode"},
    file_options=("wrapper", "ontology"),
    binary_is_python=True,
)

BACKENDS = (
    _EPISODE,
    *(
        _EPISODE.configured(path, summary, path=path)
        for path, summary in {
            "bulk": "add_episode_bulk, with combined extraction",
            "bulk-separate": "add_episode_bulk, extracting entities and facts separately",
            "triplet": "add_triplet, which takes no ontology",
            "resolver": "resolve_extracted_edges, called directly",
            "extract-and-resolve": "the private _extract_and_resolve_edges, given the flag",
        }.items()
    ),
)
