"""A documented import path for the artifact types, which live in `praisonctx.artifacts`."""

from praisonctx.artifacts.refs import ArtifactMetadata, ArtifactRef, ArtifactStoreProtocol, GrepMatch
from praisonctx.config.options import QueueConfig

__all__ = ["ArtifactMetadata", "ArtifactRef", "ArtifactStoreProtocol", "GrepMatch", "QueueConfig"]
