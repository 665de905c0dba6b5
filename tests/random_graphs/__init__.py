"""Seeded random graphs, compared with an outside oracle on every target. See README.md."""
