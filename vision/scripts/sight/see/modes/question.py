"""A free question, or the bridge's own instructions."""

from sight.see.prose import read

__all__ = ["read"]
