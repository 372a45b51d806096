"""Runs in RapidOCR's own interpreter, and reads pictures until its input ends.

In: a line "WIDTH HEIGHT SCALE", then the RGB bytes. Out: a line of JSON, which lists the lines of text. Each
is a list of words, and each word is [text, left, top, right, bottom, confidence].
"""

import json
import os
import queue
import sys
import threading


def main():
    # Libraries print, also from C. Keep that out of the replies.
    replies = os.fdopen(os.dup(1), "w", encoding="ascii")
    os.dup2(2, 1)
    # On Windows, loading a library can block while another thread reads stdin. So load first.
    engine = load_engine()
    pictures = queue.Queue()
    threading.Thread(target=receive, args=(pictures,), daemon=True).start()
    while True:
        print(json.dumps(read(engine, *pictures.get())), file=replies, flush=True)


def receive(pictures):
    """Ends the process as soon as its parent has gone, even in the middle of a picture."""
    try:
        while header := sys.stdin.buffer.readline().split():
            width, height = int(header[0]), int(header[1])
            pictures.put((sys.stdin.buffer.read(width * height * 3), width, height, float(header[2])))
    finally:
        os._exit(0)


def load_engine():
    import onnxruntime  # noqa: F401  (RapidOCR does not depend on it, and would fail later and less clearly)
    from rapidocr import RapidOCR

    return RapidOCR(
        params={
            "Global.log_level": "error",
            "Global.max_side_len": 32768,  # the caller chooses the scale
            "Det.limit_side_len": 32,
            "Det.max_candidates": 5000,
            # Lines in a batch are padded to one width, and a short label to the shape below. Both waste time.
            "Rec.rec_batch_num": 1,
            "Rec.rec_img_shape": [3, 48, 96],
            "EngineConfig.onnxruntime.intra_op_num_threads": max(1, min(4, (os.cpu_count() or 1) // 2)),
        }
    )


def read(engine, data, width, height, scale):
    import cv2
    import numpy

    pixels = numpy.frombuffer(data, numpy.uint8).reshape(height, width, 3)[:, :, ::-1].copy()
    if scale != 1:
        size = max(1, round(width * scale)), max(1, round(height * scale))
        pixels = cv2.resize(pixels, size, interpolation=cv2.INTER_CUBIC if scale > 1 else cv2.INTER_AREA)
    # The check for upside-down lines is off, because it turns a lone 6 into a 9.
    result = engine(pixels, use_cls=False, return_word_box=True, return_single_char_box=True, text_score=0.0)
    if not getattr(result, "txts", None):
        return []
    lines = zip(result.txts, result.scores, result.word_results)
    return [words(text, float(score), characters, scale) for text, score, characters in lines]


def words(text, score, characters, scale):
    """Groups a line's characters at its spaces. A word is as sure as its least sure character."""
    # RapidOCR lists a box for each character but the spaces. Beside them it lists the confidences of all
    # characters, spaces too, so the last ones are cut off. The line's mean tells how much doubt those held.
    confidences = [float(character[1]) for character in characters]
    doubt = len(text) * (1 - score) - sum(1 - confidence for confidence in confidences)
    confidences += [min(1.0, max(0.0, 1 - doubt))] * (len(text) - len(confidences))
    found, box_at, text_at = [], 0, 0
    for word in text.split():
        text_at = text.index(word, text_at)
        corners = [corner for character in characters[box_at : box_at + len(word)] for corner in character[2]]
        xs, ys = ([float(corner[axis]) / scale for corner in corners] for axis in (0, 1))
        if corners:
            found.append(
                [word, min(xs), min(ys), max(xs), max(ys), min(confidences[text_at : text_at + len(word)])]
            )
        box_at, text_at = box_at + len(word), text_at + len(word)
    return found


if __name__ == "__main__":
    main()
