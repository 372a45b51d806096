"""Plays the scenarios a step at a time, for an agent that has a terminal and no API.

python -m scenarios.by_hand FOLDER start SEED [NAME...]   prints the briefing
python -m scenarios.by_hand FOLDER next                   ends the turn, and prints the next one
python -m scenarios.by_hand FOLDER run WORD...            runs one command
python -m scenarios.by_hand FOLDER score                  once all are played

The player must not look into FOLDER, which holds the pictures and the answers.
"""

import pickle
import shlex
import sys
from pathlib import Path

from scenarios import summary
from scenarios.catalogue import CATALOGUE, build
from scenarios.game import Game, briefing


def main(folder, action, *words):
    saved = Path(folder, "games.pickle")
    if action == "start":
        seed, *names = words
        waiting = [
            Game(build(name, seed), Path(folder, str(at)).resolve())
            for at, name in enumerate(names or CATALOGUE)
        ]
        begun = []
        print(briefing(sighted=False))
    else:
        begun, waiting = pickle.loads(saved.read_bytes())
    if action == "next":
        turn = begun and begun[-1].next_turn()
        if not turn and waiting:
            begun.append(waiting.pop(0))
            turn = begun[-1].next_turn()
            print("[A new conversation, with other records and no earlier pictures.]")
        print(f"User: {turn[0]}" if turn else "[That was the last.]")
    elif action == "run":
        print(begun[-1].run(shlex.join(words)))
    elif action == "score":
        if waiting:
            sys.exit(f"{len(waiting)} scenarios are still to be played.")
        results = [game.result() for game in begun]
        print(*map(summary.line, results), summary.totals(results), sep="\n")
    saved.write_bytes(pickle.dumps((begun, waiting)))


if __name__ == "__main__":
    main(*sys.argv[1:]) if sys.argv[2:] else sys.exit(__doc__)
