"""Combining the results of searches."""

from collections.abc import Hashable, Iterable, Mapping
from typing import Any, TypeVar

from praisonctx.messages import Json

Item = TypeVar("Item")


def reciprocal_rank_fusion(rankings: Iterable[Iterable[Item]], k: int = 60) -> list[Item]:
    """One ranking from several, best first: an item scores `1 / (k + rank)` in each that holds it.

    Dicts are the same item if they have the same `id`, or else the same `source`, `chunk_index` and `text`.
    """
    items: dict[Hashable, Item] = {}
    scores: dict[Hashable, float] = {}
    for ranking in rankings:
        ranks: dict[Hashable, int] = {}
        for rank, item in enumerate(ranking, 1):
            items.setdefault(key := _identity(item), item)
            ranks.setdefault(key, rank)
        for key, rank in ranks.items():
            scores[key] = scores.get(key, 0) + 1 / (k + rank)
    return [items[key] for key in sorted(scores, key=lambda key: -scores[key])]


def merge_adjacent_chunks(results: Iterable[Json], max_gap: int = 1) -> list[Json]:
    """Join dicts of one `source` whose `chunk_index` differs by at most `max_gap`.

    A joined chunk has the `text` of its parts in order, their best `score`, and their indexes as `chunk_indexes`.
    It stands where its first-ranked part stood. The two keys may also lie under `metadata`.
    """
    ranked = list(enumerate(results))
    groups = [[(rank, chunk)] for rank, chunk in ranked if _field(chunk, "chunk_index") is None]
    placed = [(str(_field(chunk, "source")), _field(chunk, "chunk_index"), rank, chunk) for rank, chunk in ranked]
    previous: tuple[str, int] | None = None
    for source, index, rank, chunk in sorted(place for place in placed if place[1] is not None):
        if previous is None or previous[0] != source or index - previous[1] > max_gap:
            groups.append([])
        if previous != (source, index):
            groups[-1].append((rank, chunk))
        previous = (source, index)
    groups.sort(key=lambda group: min(rank for rank, _ in group))
    return [_joined([chunk for _, chunk in group]) for group in groups]


def _joined(chunks: list[Json]) -> Json:
    joined = {**chunks[0], "chunk_indexes": [_field(chunk, "chunk_index") for chunk in chunks]}
    joined["text"] = "\n".join(chunk.get("text", "") for chunk in chunks)
    if scores := [chunk["score"] for chunk in chunks if "score" in chunk]:
        joined["score"] = max(scores)
    return joined


def _field(chunk: Mapping[str, Any], name: str) -> Any:
    return chunk.get(name, (chunk.get("metadata") or {}).get(name))


def _identity(item: Any) -> Any:
    if not isinstance(item, Mapping):
        return item
    if "id" in item:
        return item["id"]
    return (_field(item, "source"), _field(item, "chunk_index"), item.get("text", repr(item)))
