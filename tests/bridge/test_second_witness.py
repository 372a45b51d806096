"""Descriptions with OCR beside the model, or in place of it."""

import io
import json
import os
import re
import shutil

import pytest
from PIL import Image, ImageDraw

from support.bridge import assistant, blocks, eventually, png, user
from support.scripts import run_script

TESSERACT = {"VISION_OCR": "tesseract"}
NO_ENDPOINT = {**TESSERACT, "VISION_BASE_URL": None, "VISION_MODEL": None}
LATER = [assistant(), user("and now something else")]
DISPUTE = 'Warning: the model read "48218", but OCR reads "48213" at '
needs_tesseract = pytest.mark.skipif(not shutil.which("tesseract"), reason="needs tesseract")


def screenshot(width=560):
    picture, file = Image.new("RGB", (width, 90), "white"), io.BytesIO()
    ImageDraw.Draw(picture).text((30, 30), "Order 48213 could not be saved", "black", font_size=26)
    picture.save(file, "PNG")
    return file.getvalue()


def text_of(message):
    return message["content"][1]["text"]


@needs_tesseract
def test_a_dispute_outlives_a_cut(paste, vision):
    vision.reply(
        "Order 48218 failed. " + " ".join(f"{chr(0x4E00 + n)}{chr(0x6000 + n)}。" for n in range(4000))
    )
    text = paste(screenshot(), env=TESSERACT)
    assert len(text) <= 10_000 and text.index(DISPUTE) < text.index("Order 48218") < text.index("Cut here")


@needs_tesseract
def test_a_dispute_is_the_same_on_later_turns(start_proxy, send, vision):
    vision.reply("Order 48218 failed.")
    asked = user("why?", screenshot())
    (original,) = send(start_proxy(**TESSERACT), asked)
    assert DISPUTE in text_of(original)
    assert send(start_proxy(), asked, *LATER)[0] == original


@needs_tesseract
def test_with_no_endpoint_ocr_is_not_called_a_description(paste, run):
    read, blank = blocks(paste(screenshot(), png(), env=NO_ENDPOINT))
    assert "Order 48213 could not be saved" in read and 'status="text only"' in read
    assert "no model looked" in read and "model's description" not in read
    command = re.search(r"see\.py\W* (img-.*) \[", read)[1].split()
    assert "48213" in run("see", *command, env=NO_ENDPOINT).out
    assert 'status="not seen"' in blank and "no text in it" in blank and "--setup" in blank


@needs_tesseract
def test_text_that_was_answered_stays_once_a_model_is_set(start_proxy, send, vision):
    asked = user("why?", screenshot())
    (original,) = send(start_proxy(**NO_ENDPOINT), asked)
    with_model = start_proxy()
    old, _, new = send(with_model, asked, assistant(), asked)
    assert "48213" in text_of(old) and old == original and "560 wide" in text_of(new)


@needs_tesseract
@pytest.mark.skipif(os.name == "nt", reason="the hook is run by sh")
def test_install_works_with_no_endpoint(run, tmp_path, home):
    env = {**NO_ENDPOINT, "CLAUDE_CONFIG_DIR": tmp_path / "claude"}
    assert "OCR" in run("bridge", "install", "claude", env=env).out
    (tmp_path / "a.png").write_bytes(screenshot())
    event = json.dumps({"hook_event_name": "UserPromptSubmit", "prompt": "@a.png", "cwd": str(tmp_path)})
    installed = tmp_path / "claude/skills/vision/scripts"
    result = run_script(
        "bridge", "hook", env={**env, "VISION_HOME": home}, stdin=event.encode(), folder=installed
    )
    assert "Order 48213 could not be saved" in result.out


@pytest.mark.skipif(os.name == "nt", reason="the stand-in engine is a shell script")
def test_an_engine_that_hangs_costs_no_answer_and_is_ended(paste, vision, tmp_path):
    engine, pids = tmp_path / "bin/tesseract", tmp_path / "pids"
    engine.parent.mkdir()
    engine.write_text(
        f'#!/bin/sh\ncase "$*" in *list-langs*) printf "List\\neng\\n"; exit;; esac\n'
        f"echo $$ >> '{pids}'; exec sleep 300\n"
    )
    engine.chmod(0o755)
    vision.reply(lambda request: f"Order 48{request.pictures[0].width}.")
    env = {**TESSERACT, "PATH": f"{engine.parent}{os.pathsep}{os.defpath}"}
    # One more image than is read at once: it must not wait for the others' OCR to the end.
    found = blocks(paste(*(screenshot(500 + n) for n in range(7)), arguments=["--seconds", 10], env=env))
    assert [f"Order 48{500 + n}." in block for n, block in enumerate(found)] == [True] * 7
    assert all("Warning: OCR did not check" in block for block in found), found

    def is_running(pid):
        try:
            os.kill(int(pid), 0)
        except ProcessLookupError:
            return False
        return True

    assert eventually(lambda: not any(map(is_running, pids.read_text().split())))
    assert not list(tmp_path.glob("vision-*/in.*"))
