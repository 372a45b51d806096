"""`make scenarios`: plays the scenarios, or those named, with the model at AGENT_BASE_URL."""

import os
import random
import sys
import tempfile

from scenarios import summary
from scenarios.agent import Agent
from scenarios.catalogue import CATALOGUE, build
from scenarios.game import Game


def main(names):
    setting = os.environ.get
    if not (setting("AGENT_BASE_URL") and setting("AGENT_MODEL")):
        sys.exit(
            "Set AGENT_BASE_URL and AGENT_MODEL, and AGENT_API_KEY if needed, to a model that can call tools."
        )
    if unknown := set(names) - CATALOGUE.keys():
        sys.exit(f"There is no scenario {', '.join(sorted(unknown))}. Choose from: {', '.join(CATALOGUE)}")
    agent = Agent(setting("AGENT_BASE_URL"), setting("AGENT_MODEL"), setting("AGENT_API_KEY", "").strip())
    seed, sighted = setting("SEED") or random.randrange(10**6), setting("SIGHTED") == "1"
    print(f"{setting('AGENT_MODEL')}, {'shown the pictures' if sighted else 'with the skill'}, SEED={seed}")
    results = []
    for name in names or CATALOGUE:
        with tempfile.TemporaryDirectory() as folder:
            game = Game(build(name, seed), folder, sighted)
            calls = agent.play(game)
            results.append({**game.result(), "agent_calls": calls})
        print(summary.line(results[-1]), flush=True)
    print(summary.totals(results))


if __name__ == "__main__":
    main(sys.argv[1:])
