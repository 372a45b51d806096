import math
import random

import pytest

from sight.model.box_format import THOUSANDTHS, family_format
from sight.model.endpoint import Endpoint
from sight.model.families import family_of, picture_limit
from support.endpoint import failure
from support.pictures import plain_picture

DASHSCOPE = "https://dashscope-us.aliyuncs.com/compatible-mode/v1/chat/completions"
DISTILLED = "Jackrong/Qwen3.5-27B-Claude-4.6-Opus-Reasoning-Distilled"


def limit_of(model, url="https://a.test/v1/chat/completions", **extra_body):
    return picture_limit(Endpoint("VISION_", url, model, "", extra_body))


@pytest.mark.parametrize(
    ("model", "family", "version"),
    [
        ("gpt-4o-2024-08-06", "gpt", (4, 0)),
        ("openai/gpt-5.6-terra", "gpt", (5, 6)),
        ("gpt-5-2025-08-07", "gpt", (5, 0)),
        ("claude-sonnet-4-20250514", "claude", (4, 0)),
        ("us.anthropic.claude-opus-4-7-v1:0", "claude", (4, 7)),
        ("claude-3-5-sonnet-latest", "claude", (3, 5)),
        ("Qwen/Qwen2.5-VL-7B-Instruct", "qwen", (2, 5)),
        ("qwen25vl:7b", "qwen", (2, 5)),
        ("qwen3-vl:8b-instruct", "qwen", (3, 0)),
        ("qwen-vl-max-2025-08-13", "qwen", (0, 0)),
        ("google/gemma-3-4b-it", "gemma", (3, 0)),
        (DISTILLED, "qwen", (3, 5)),
        ("Claude-Opus-Distill-Gemma-4-31B", "gemma", (4, 0)),
        ("Llama-3.2-11B-Claude-Distilled", "", (0, 0)),
    ],
)
def test_names(model, family, version):
    assert family_of(model) == (family, version)


def test_a_model_named_after_its_teacher_writes_its_own_familys_boxes():
    assert family_format(DISTILLED, (1260, 756)) == THOUSANDTHS
    assert family_format("claude-sonnet-5-6", (1260, 756)) == (False, 1260, 756)


@pytest.mark.parametrize("model", ["smolvlm", "test-model", "gemini-3.8-flash", "glm-4.6v", "minigpt"])
def test_no_limit_is_made_up(model):
    assert limit_of(model) is None


@pytest.mark.parametrize(
    ("limit", "patch", "budget"),
    [
        (limit_of("gpt-5.4"), 32, 10_000),
        (limit_of("gpt-5.4", detail=None), 32, 2500),
        (limit_of("gpt-5.4-mini"), 32, 1536),
        (limit_of("gpt-6-astra"), 32, 30_000),
        (limit_of("claude-sonnet-4-6"), 28, 1568),
        (limit_of("claude-sonnet-5-6"), 28, 4784),
        (limit_of(DISTILLED), 32, 4096),
        (limit_of("qwen2.5-vl-7b"), 28, 4096),
        (limit_of("qwen3-vl-plus", DASHSCOPE), 32, 16_384),
        (limit_of("gemma-4-26b"), 48, 280),
    ],
)
def test_a_picture_of_any_shape_stays_within_the_patch_budget_and_near_it(limit, patch, budget):
    rng = random.Random(1)
    for _ in range(300):
        size = rng.randint(200, 20_000), rng.randint(200, 20_000)
        across, down = (math.ceil(int(side * limit.scale_for(size)) / patch) for side in size)
        assert across * down <= budget
    assert limit.pixels > 0.8 * budget * patch**2


def test_older_gpt_models_limit_the_short_side():
    assert limit_of("gpt-4o").scale_for((2048, 1536)) == 0.5


def test_detail_is_sent_only_where_it_helps_and_dropped_if_refused(run, endpoint, shot, tmp_path):
    plain_picture().resize((2000, 1500)).save(tmp_path / "large.png")
    endpoint.reply("Seen.", failure(400, "Invalid value for image_url.detail"), "Seen.")
    for picture in (shot, "large.png"):
        assert run("see", picture, "--raw", env={"VISION_MODEL": "gpt-5.4"}).out == "Seen.\n"
    details = [request.parts[0]["image_url"].get("detail") for request in endpoint.requests]
    assert details == [None, "original", None] and "detail" not in endpoint.requests[1].json
