"""Packs on disk: writing one, its manifest, and checking it later."""
