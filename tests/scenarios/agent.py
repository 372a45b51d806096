"""Plays a game with a tool-calling model at an OpenAI-compatible endpoint."""

import base64
import json

from scenarios.game import briefing
from sight import net

MOST_STEPS = 30  # in one turn
_TOOL = {
    "type": "function",
    "function": {
        "name": "run",
        "description": "Runs one command, and gives its output.",
        "parameters": {
            "type": "object",
            "properties": {"command": {"type": "string"}},
            "required": ["command"],
        },
    },
}


class Agent:
    def __init__(self, base_url, model, key=""):
        self._url = base_url.rstrip("/").removesuffix("/chat/completions") + "/chat/completions"
        self._model = model
        self._key = key

    def play(self, game):
        """Returns the number of calls to the model."""
        messages, calls = [{"role": "system", "content": briefing(game.sighted)}], 0
        while turn := game.next_turn():
            text, files = turn
            pictures = [_picture(name, data) for name, data in files.items()] if game.sighted else []
            messages.append(
                {"role": "user", "content": [*pictures, {"type": "text", "text": text}] if pictures else text}
            )
            for _ in range(MOST_STEPS):
                messages.append(self._ask(messages))
                calls += 1
                tool_calls = messages[-1].get("tool_calls") or []
                messages += [
                    {"role": "tool", "tool_call_id": call["id"], "content": _run(game, call)}
                    for call in tool_calls
                ]
                if not tool_calls:
                    break
        return calls

    def _ask(self, messages):
        headers = {
            "Content-Type": "application/json",
            **({"Authorization": f"Bearer {self._key}"} if self._key else {}),
        }
        body = json.dumps({"model": self._model, "messages": messages, "tools": [_TOOL]}).encode()
        try:
            response = net.exchange(self._url, headers, body, 900, 32 << 20)
        except net.NetworkError as error:
            raise SystemExit(f"The agent's endpoint failed: {error}") from None
        if response.status != 200:  # no score is better than one that blames the agent for this
            reason = response.body.decode(errors="replace").replace(self._key or "\0", "[hidden]")
            raise SystemExit(f"The agent's endpoint answered {response.status}: {reason[:300]}")
        return json.loads(response.body)["choices"][0]["message"]


def _run(game, call):
    try:
        command = str(json.loads(call["function"]["arguments"])["command"])
    except (ValueError, KeyError, TypeError):
        return 'error: give {"command": "..."}'
    return game.run(command)


def _picture(name, data):
    kind = "png" if name.endswith(".png") else "jpeg"
    return {
        "type": "image_url",
        "image_url": {"url": f"data:image/{kind};base64,{base64.b64encode(data).decode()}"},
    }
