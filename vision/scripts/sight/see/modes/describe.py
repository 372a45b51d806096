"""--mode describe, the default with no question: what the image shows."""

from sight.see.prose import read

__all__ = ["read"]
