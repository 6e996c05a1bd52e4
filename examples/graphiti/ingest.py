"""An ingestion wrapper with a common slip: its short cut for one episode loses the flag."""

from ontology import ONTOLOGY


async def ingest(graphiti, episodes, group_id, strict_edge_types):
    if len(episodes) > 1:
        await graphiti.add_episode_bulk(
            episodes, group_id=group_id, strict_edge_types=strict_edge_types, **ONTOLOGY
        )
        return
    (episode,) = episodes
    await graphiti.add_episode(
        name=episode.name,
        episode_body=episode.content,
        source=episode.source,
        source_description=episode.source_description,
        reference_time=episode.reference_time,
        group_id=group_id,
        **ONTOLOGY,
    )
