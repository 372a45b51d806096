"""Vectors for texts, from an OpenAI-compatible /embeddings endpoint."""

from __future__ import annotations

import json
import math
import time
from collections.abc import Sequence

from sight import net
from sight.errors import EndpointError
from sight.model.endpoint import Endpoint
from sight.model.failures import TemporaryError, from_network, from_response

REPLY_LIMIT = 32 << 20
MAX_DIMENSIONS = 16384
_WAITS = (0.5, 2.0)  # words can be searched without this endpoint, so it is not waited for long


def embed(endpoint: Endpoint, texts: Sequence[str], seconds: float) -> list[list[float]]:
    """A vector of length 1 for each text, from one request."""
    body = json.dumps({"model": endpoint.model, "input": list(texts), "encoding_format": "float"}).encode()
    for wait in _WAITS:
        try:
            return _request(endpoint, body, len(texts), seconds)
        except TemporaryError as error:
            if error.unreachable or (error.wait or 0) > _WAITS[-1]:
                raise
            time.sleep(wait if error.wait is None else error.wait)
    return _request(endpoint, body, len(texts), seconds)


def _request(endpoint: Endpoint, body: bytes, count: int, seconds: float) -> list[list[float]]:
    try:
        response = net.exchange(endpoint.url, endpoint.request_headers(), body, seconds, REPLY_LIMIT)
    except net.NetworkError as error:
        raise from_network(error, endpoint) from None
    try:
        rows = json.loads(response.body)["data"]
        # Gemini leaves out an index of 0.
        vectors = [_unit(row["embedding"]) for row in sorted(rows, key=lambda row: row.get("index") or 0)]
    except (ValueError, TypeError, KeyError, AttributeError, OverflowError, RecursionError):
        if response.status != 200 or b'"embedding"' not in response.body:
            raise from_response(response, endpoint) from None
        vectors = []
    if len(vectors) != count or len(set(map(len, vectors))) != 1:
        raise EndpointError(
            f"{endpoint.shown_url} did not give one vector of numbers for each text",
            "Check that VISION_EMBED_MODEL is an embedding model.",
        )
    return vectors


def _unit(vector: list[float]) -> list[float]:
    length = math.hypot(*vector)
    if not (0 < len(vector) <= MAX_DIMENSIONS and math.isfinite(length)):
        raise ValueError("not a vector")
    return [number / (length or 1) for number in vector]
