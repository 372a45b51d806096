"""Batches: time against the ideal, memory against size, and the cores that large photos use."""

import io
import os
import resource
import tempfile
import time
from pathlib import Path

from PIL import Image, ImageFilter

from bench.harness import Row, median_seconds, peak_megabytes, process
from support.endpoint import Endpoint
from support.forms import RECEIPT, draw, strong
from support.paths import SCRIPTS

SEE, EXTRACT = SCRIPTS / "see.py", SCRIPTS / "extract.py"
DELAY, JOBS, IMAGES, PHOTOS = 0.5, 8, 64, 6


def rows():
    with tempfile.TemporaryDirectory() as scratch:
        yield _overhead(Path(scratch))
        yield _memory(Path(scratch))
        yield _cores(Path(scratch))
        yield _resume(Path(scratch))
        yield _tiny_receipt(Path(scratch))


def _overhead(scratch):
    def slowly(request):
        time.sleep(DELAY)
        return "An answer."

    folder = _pictures(scratch / "few", IMAGES)
    with Endpoint(slowly, keep_requests=False) as endpoint:
        env = {**endpoint.settings, "VISION_HOME": scratch / "home"}
        job = process(SEE, "--each", folder, "What is it?", "--jobs", JOBS, "--no-cache", env=env)
        (seconds,) = median_seconds(job, rounds=3)
    ideal = IMAGES * DELAY / JOBS
    name = f"{IMAGES} images, a {DELAY} s endpoint, {JOBS} jobs"
    return Row(
        name, seconds / ideal, "x the ideal", at_most=1.25, detail=f"{seconds:.2f} s, ideal {ideal:g} s"
    )


def _memory(scratch):
    peaks = []
    with Endpoint(keep_requests=False) as endpoint:
        for count in (200, 2000):
            folder = _pictures(scratch / str(count), count)
            env = {**endpoint.settings, "VISION_HOME": scratch / f"home-{count}"}
            peaks.append(peak_megabytes(SEE, "--each", folder, "What is it?", "--jobs", JOBS, env=env))
    detail = f"{peaks[0]:.0f} MB, then {peaks[1]:.0f} MB"
    return Row("peak memory, 2,000 images over 200", peaks[1] / peaks[0], "x", at_most=1.2, detail=detail)


def _cores(scratch):
    cores = min(len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count(), JOBS)
    folder = scratch / "photos"
    folder.mkdir()
    photo = io.BytesIO()
    Image.effect_noise((1000, 750), 60).filter(ImageFilter.GaussianBlur(2)).resize((4000, 3000)).convert(
        "RGB"
    ).save(photo, "JPEG", quality=85)
    for number in range(cores * 3):
        (folder / f"{number}.jpg").write_bytes(photo.getvalue())
    with Endpoint(keep_requests=False) as endpoint:
        env = {**endpoint.settings, "VISION_HOME": scratch / "home"}
        job = process(SEE, "--each", folder, "What is it?", "--jobs", JOBS, "--no-cache", env=env)
        before, started = _children_cpu(), time.perf_counter()
        job()
        busy = (_children_cpu() - before) / (time.perf_counter() - started)
    name = f"{cores * 3} photos of 12 MP: cores kept busy"
    return Row(name, busy, "cores", at_least=0.7 * cores, detail=f"of {cores}")


def _resume(scratch):
    folder = scratch / "receipts"
    folder.mkdir()
    for number in range(PHOTOS):
        page = draw([*RECEIPT["lines"], f"No. {number}"]).resize((3000, 4000), Image.BICUBIC)
        page.convert("RGB").save(folder / f"{number}.jpg", quality=85)
    with Endpoint(strong(RECEIPT), keep_requests=False) as endpoint:
        env = {**endpoint.settings, "VISION_HOME": scratch / "resume-home"}
        job = process(EXTRACT, folder, "--schema", "receipt", "-o", scratch / "records.jsonl", env=env)
        first, again = _cpu_seconds(job), _cpu_seconds(job)
    name = f"extract.py -o on {PHOTOS} finished photos of 12 MP: CPU time"
    return Row(
        name, again / first, "x the first run", at_most=0.05, detail=f"{again:.2f} s, first {first:.1f} s"
    )


def _tiny_receipt(scratch):
    draw().save(scratch / "tiny.png")
    with Endpoint(strong(RECEIPT), keep_requests=False) as endpoint:
        env = {**endpoint.settings, "VISION_HOME": scratch / "tiny-home", "VISION_MAX_SIDE": 400}
        job = process(EXTRACT, scratch / "tiny.png", "--schema", "receipt", "--no-cache", env=env)
        seconds = min(_cpu_seconds(job) for _ in range(5))
    return Row("extract.py on one tiny receipt, no OCR: CPU time", seconds, "s", at_most=0.3)


def _cpu_seconds(job):
    before = _children_cpu()
    job()
    return _children_cpu() - before


def _children_cpu():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _pictures(folder, count):
    """All different, and heavy enough (about 30 kB) that holding on to them would show."""
    folder.mkdir()
    picture = Image.effect_noise((200, 150), 60)
    for number in range(count):
        picture.paste(Image.frombytes("L", (4, 1), number.to_bytes(4, "big")))
        picture.save(folder / f"{number}.png", compress_level=1)
    return folder
