"""Combining the results of searches."""

from collections.abc import Hashable, Iterable, Mapping
from typing import Any

from praisonctx.messages import Json


def reciprocal_rank_fusion[Item](rankings: Iterable[Iterable[Item]], k: int = 60) -> list[Item]:
    """Return one ranking from several, best first. An item scores `1 / (k + rank)` in each that holds it.

    Dicts are the same item if they have the same `id`, or else the same `source`, `chunk_index` and `text`.
    """
    items: dict[Hashable, Item] = {}
    scores: dict[Hashable, float] = {}
    for ranking in rankings:
        ranks: dict[Hashable, int] = {}
        for rank, item in enumerate(ranking, 1):
            key = _identity(item)
            items.setdefault(key, item)
            ranks.setdefault(key, rank)
        for key, rank in ranks.items():
            scores[key] = scores.get(key, 0) + 1 / (k + rank)
    best_first = sorted(scores, key=lambda key: -scores[key])
    return [items[key] for key in best_first]


def merge_adjacent_chunks(results: Iterable[Json], max_gap: int = 1) -> list[Json]:
    """Join dicts of one `source` whose `chunk_index` differs by at most `max_gap`.

    A joined chunk has the `text` of its parts in order, their best `score`, and their indexes as `chunk_indexes`.
    It stands where its first-ranked part stood. The two keys may also lie under `metadata`.
    """
    chunks = list(results)
    groups = _adjacent_groups(chunks, max_gap)
    groups.sort(key=min)  # by the best rank in each
    merged = []
    for ranks in groups:
        merged.append(_joined([chunks[rank] for rank in ranks]))
    return merged


def _adjacent_groups(chunks: list[Json], max_gap: int) -> list[list[int]]:
    """Return groups of neighbouring chunks, as positions in `chunks`. A chunk without an index is a group alone."""
    groups = []
    indexed = []
    for rank, chunk in enumerate(chunks):
        index = _field(chunk, "chunk_index")
        if index is None:
            groups.append([rank])
        else:
            indexed.append((str(_field(chunk, "source")), index, rank))

    previous_source = None
    previous_index = 0
    for source, index, rank in sorted(indexed):
        is_same_source = source == previous_source
        if not is_same_source or index - previous_index > max_gap:
            groups.append([])
        is_duplicate = is_same_source and index == previous_index
        if not is_duplicate:
            groups[-1].append(rank)
        previous_source = source
        previous_index = index
    return groups


def _joined(chunks: list[Json]) -> Json:
    """Return a copy of the first chunk, with the indexes, the text and the best score of them all."""
    joined = dict(chunks[0])
    joined["chunk_indexes"] = [_field(chunk, "chunk_index") for chunk in chunks]
    joined["text"] = "\n".join(chunk.get("text", "") for chunk in chunks)
    scores = [chunk["score"] for chunk in chunks if "score" in chunk]
    if scores:
        joined["score"] = max(scores)
    return joined


def _field(chunk: Mapping[str, Any], name: str) -> Any:
    """Return a field of the chunk or else of its `metadata`, or None if neither has it."""
    metadata = chunk.get("metadata") or {}
    return chunk.get(name, metadata.get(name))


def _identity(item: Any) -> Any:
    """Return a key that is equal for items that count as the same."""
    if not isinstance(item, Mapping):
        return item
    if "id" in item:
        return item["id"]
    return (_field(item, "source"), _field(item, "chunk_index"), item.get("text", repr(item)))
