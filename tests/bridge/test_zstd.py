"""Python 3.14 and later use the standard library here; older ones use the zstd program."""

import shutil
import subprocess
import sys

import pytest

from support.bridge import png, post, request_body, user

ZSTD = {"Content-Encoding": "zstd"}
needs_zstd = pytest.mark.skipif(not shutil.which("zstd"), reason="needs the zstd program")


def packed(data):
    return subprocess.run(["zstd", "-c"], input=data, capture_output=True, check=True).stdout


@needs_zstd
def test_an_image_is_swapped_and_a_body_with_none_goes_on_as_it_came(start_proxy, upstream):
    port, with_image = start_proxy(), request_body(user("look", png(), wire="responses"), wire="responses")
    plain, two_frames = (
        packed(request_body(user("no picture"))),
        packed(with_image[:50]) + packed(with_image[50:]),
    )
    for body in (plain, two_frames):
        assert post(port, body, "/v1/responses", ZSTD).status == 200
    untouched, swapped = upstream.requests
    assert (untouched.raw, untouched.headers["Content-Encoding"]) == (plain, "zstd")
    assert b"64 wide" in swapped.raw and b"base64" not in swapped.raw
    assert "Content-Encoding" not in swapped.headers


@needs_zstd
def test_a_body_that_is_damaged_or_unpacks_past_the_cap_is_refused(start_proxy, upstream):
    port, whole = start_proxy(), packed(request_body(user(png())))
    terabyte = packed(bytes(16 << 20)) * (1 << 16)
    statuses = [post(port, body, headers=ZSTD).status for body in (whole[:-9], b"not zstd", terabyte)]
    assert statuses == [400, 400, 413] and len(terabyte) < 64 << 20 and not upstream.requests


@pytest.mark.skipif(sys.version_info >= (3, 14), reason="this Python reads zstd by itself")
def test_with_no_decoder_it_is_refused_unless_the_bridge_is_off(start_proxy, upstream, tmp_path):
    response = post(start_proxy(PATH=tmp_path), b"\x28\xb5\x2f\xfd", headers=ZSTD)
    assert response.status == 415 and b"Install the zstd program" in response.body and not upstream.requests
    assert (
        post(start_proxy(PATH=tmp_path, VISION_BRIDGE_OFF=1), b"\x28\xb5\x2f\xfd", headers=ZSTD).status == 200
    )
