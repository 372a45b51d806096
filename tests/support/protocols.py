"""A model's answer as each protocol writes it. test_sdk_types.py checks these against the official SDKs."""

import json
from dataclasses import dataclass

PROTOCOLS = ("chat", "messages", "responses")
_MESSAGES_REASONS = {"stop": "end_turn", "length": "max_tokens", "content_filter": "refusal"}
_ERROR_TYPES = {
    401: "authentication_error",
    402: "billing_error",
    403: "permission_error",
    404: "not_found_error",
    429: "rate_limit_error",
    529: "overloaded_error",
}


@dataclass
class Said:
    """`finish` has its Chat Completions name. With `events`, only so many of a stream's events are sent."""

    text: str
    finish: str = "stop"
    thinking: str = ""
    refusal: str = ""
    prompt_tokens: int = 900
    cached_tokens: int = 0
    logprobs: tuple = ()
    streamed: bool = False
    events: int = None

    def document(self, protocol):
        return getattr(self, f"_{protocol}")()

    def event_list(self, protocol):
        return list(getattr(self, f"_{protocol}_events")(self.document(protocol)))

    def stream(self, protocol):
        lines = [
            (f"event: {event['type']}\n" if "type" in event else "") + f"data: {json.dumps(event)}\n\n"
            for event in self.event_list(protocol)
        ]
        return "".join([*lines, "data: [DONE]\n\n" * (protocol == "chat")][: self.events]).encode()

    @property
    def _pieces(self):
        return self.text[:4], self.text[4:]

    @property
    def _logprobs(self):
        return [
            {"token": token, "logprob": value, "bytes": [], "top_logprobs": []}
            for token, value in self.logprobs
        ]

    def _chat(self):
        message = {"role": "assistant", "content": self.text, "refusal": self.refusal or None}
        if self.thinking:
            message["reasoning"] = self.thinking
        choice = {"index": 0, "message": message, "finish_reason": self.finish}
        return {
            "id": "chatcmpl-1",
            "object": "chat.completion",
            "created": 1,
            "model": "test-model",
            "choices": [{**choice, "logprobs": {"content": self._logprobs} if self.logprobs else None}],
            "usage": {"prompt_tokens": self.prompt_tokens, "completion_tokens": 10, "total_tokens": 910},
        }

    def _chat_events(self, whole):
        chunk = {**whole, "object": "chat.completion.chunk", "usage": None}
        for delta in ({"role": "assistant"}, {}, *({"content": piece} for piece in self._pieces)):
            yield {**chunk, "choices": [{"index": 0, "delta": delta}]}
        last = {name: value for name, value in whole["choices"][0].items() if name != "message"}
        yield {**chunk, "choices": [{**last, "delta": {}}]}
        yield {**chunk, "choices": [], "usage": whole["usage"]}

    def _messages(self):
        content = [{"type": "thinking", "thinking": self.thinking, "signature": "s"}] * bool(self.thinking)
        return {
            "id": "msg_1",
            "type": "message",
            "role": "assistant",
            "model": "test-model",
            "content": content + [{"type": "text", "text": self.text}] * bool(self.text),
            "stop_reason": "refusal" if self.refusal else _MESSAGES_REASONS.get(self.finish, self.finish),
            "stop_details": {"type": "refusal", "explanation": self.refusal} if self.refusal else None,
            "usage": {
                "input_tokens": self.prompt_tokens - self.cached_tokens,
                "cache_read_input_tokens": self.cached_tokens,
                "output_tokens": 10,
            },
        }

    def _messages_events(self, whole):
        yield {"type": "message_start", "message": {**whole, "content": [], "stop_reason": None}}
        yield {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}}
        for piece in self._pieces:
            yield {"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": piece}}
        yield {"type": "content_block_stop", "index": 0}
        ending = {"stop_reason": whole["stop_reason"]}
        yield {"type": "message_delta", "delta": ending, "usage": {"output_tokens": 10}}
        yield {"type": "message_stop"}

    def _responses(self):
        status = "completed" if self.finish == "stop" else "incomplete"
        reason = "max_output_tokens" if self.finish == "length" else self.finish
        part = {"type": "output_text", "text": self.text, "annotations": [], "logprobs": self._logprobs}
        if self.refusal:
            part = {"type": "refusal", "refusal": self.refusal}
        thought = {
            "type": "reasoning",
            "id": "rs_1",
            "summary": [{"type": "summary_text", "text": self.thinking}],
        }
        message = {"type": "message", "id": "msg_1", "role": "assistant", "status": status, "content": [part]}
        return {
            "id": "resp_1",
            "object": "response",
            "created_at": 1.0,
            "model": "test-model",
            "status": status,
            "error": None,
            "incomplete_details": None if status == "completed" else {"reason": reason},
            "output": [thought] * bool(self.thinking) + [message] * bool(self.text or self.refusal),
            "parallel_tool_calls": True,
            "tool_choice": "auto",
            "tools": [],
            "usage": {
                "input_tokens": self.prompt_tokens,
                "input_tokens_details": {"cached_tokens": self.cached_tokens, "cache_write_tokens": 0},
                "output_tokens": 10,
                "output_tokens_details": {"reasoning_tokens": 0},
                "total_tokens": 910,
            },
        }

    def _responses_events(self, whole):
        started = {**whole, "status": "in_progress", "output": [], "usage": None}
        place = {"item_id": "msg_1", "output_index": 0, "content_index": 0, "logprobs": []}
        events = [
            {"type": "response.created", "response": started},
            {"type": "response.in_progress", "response": started},
            *({"type": "response.output_text.delta", "delta": piece, **place} for piece in self._pieces),
            {"type": f"response.{whole['status']}", "response": whole},
        ]
        return ({**event, "sequence_number": number} for number, event in enumerate(events))


def error_document(protocol, status, error):
    """An error in its protocol's envelope."""
    if protocol != "messages":
        return {"error": error}
    kind = _ERROR_TYPES.get(status, "api_error" if status >= 500 else "invalid_request_error")
    return {"type": "error", "error": {"type": kind, **error}}
