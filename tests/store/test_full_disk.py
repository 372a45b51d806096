"""A really full disk: a small tmpfs where one can be mounted, and a limit on file sizes anywhere on POSIX."""

import contextlib
import os
import shutil
import subprocess

import pytest

from support.records import image_id, keep, open_store, record, write_lines
from support.scripts import Result, clean_environment, command_line

resource = pytest.importorskip("resource")


@pytest.fixture
def disk(tmp_path):
    folder = tmp_path / "disk"
    folder.mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=3m", "tmpfs", folder]
    if not shutil.which("mount") or subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("needs the right to mount a tmpfs")
    yield folder
    subprocess.run(["umount", folder], check=True)


def fill_up(disk):
    with contextlib.suppress(OSError), open(disk / "filler", "wb", buffering=0) as file:
        while True:
            file.write(bytes(4096))


def recall(home, *arguments, no_room=False):
    done = subprocess.run(
        command_line("recall", *arguments),
        env=clean_environment(VISION_HOME=home),
        capture_output=True,
        text=True,
        preexec_fn=(lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))) if no_room else None,
    )
    assert "Traceback" not in done.stderr, done.stderr
    return Result(done.returncode, done.stdout, done.stderr)


def store_pictures(home, size):
    with open_store(home) as store:
        for name in "ab":
            store.put_image(image_id(name), name, bytes(size), 1, 1)
            store.put_answer([image_id(name)], name, "?", None, "m", f"secret{name}text")


def test_a_sum_that_cannot_see_the_confirmed_values_is_not_complete(home, tmp_path):
    line = keep(home, record("a.jpg", total="30.90"))
    recall(home, "confirm", line["image"], "total", "80.90")
    result = recall(home, "sum", "total", "--from", write_lines(tmp_path / "r.jsonl", line), no_room=True)
    assert not result.json["complete"] and "the disk may be full" in result.json["store_error"]


def test_pictures_go_even_if_nothing_can_be_written(home):
    store_pictures(home, 10)
    result = recall(home, "forget", image_id("a"), no_room=True)
    assert result.code == 2 and "the pictures are erased, but" in result.err
    assert os.listdir(home / "pictures") == [image_id("b")]
    assert recall(home, "forget", "--all", no_room=True).code == 2 and os.listdir(home / "pictures")
    recall(home, "forget", "--all", "--yes", no_room=True)
    assert os.listdir(home / "pictures") == []


@pytest.mark.parametrize("picture_size", [0, 600_000])
def test_forget_all_on_a_full_disk(disk, picture_size):
    store_pictures(disk / "home", picture_size)
    fill_up(disk)
    assert recall(disk / "home", "forget", "--all", "--yes").out == "forgot 2 pictures; 0 left\n"
    assert not [
        path for path in (disk / "home").rglob("*") if path.is_file() and b"secret" in path.read_bytes()
    ]
    assert not list(disk.glob("home/pictures/*"))


def test_forget_one_on_a_full_disk(disk):
    store_pictures(disk / "home", 900_000)
    fill_up(disk)
    assert recall(disk / "home", "forget", image_id("a")).out == "forgot 1 picture; 1 left\n"
    assert recall(disk / "home", "search", "secretbtext").code == 0


def test_forget_all_in_an_old_store_on_a_full_disk(disk, old_home):
    home = shutil.copytree(old_home, disk / "home")
    fill_up(disk)
    assert recall(home, "forget", "--all", "--yes").out == "forgot 15 pictures; 0 left\n"
    assert recall(home, "list").out == "0 pictures\n"
