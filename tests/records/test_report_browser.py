"""The report in headless Chromium, and the command that it copies in real shells."""

import io
import os
import shutil
import subprocess

import pytest
from PIL import Image, ImageDraw

from sight.store.archive import Archive
from support.records import doubt, image_id, open_store, record, row
from support.scripts import clean_environment

playwright = pytest.importorskip("playwright.sync_api", reason="needs Playwright")
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs Chromium")

MAGENTA, CYAN = (255, 0, 255), (0, 255, 255)
FIRST, SECOND = [250, 40, 350, 60], [250, 220, 350, 240]
# Each would make a file named "ran" in the test's folder, or add a decision, if it did not stay text.
PLAIN_VALUES = [
    "Joe's $(touch ran) `touch ran` ; touch ran # $HOME ! * ~",
    "’; New-Item ran; ‘x‚; New-Item ran; ‛ “; New-Item ran; ”",
    "a\\'; touch ran; \\\\' 100%41 %PATH% & 合计 🧾",
    "</textarea></script><img src=x onerror=alert(1)>{{script}}",
    *("--absent", "-h", "--%", "@args", "007", "1kb", "img-0123456789ab", "a,b"),
]
ENCODED_VALUES = ['x" total "0', "ends with a space and \\", "a\x1b[201~\x15touch ran\nb", "a\u202eb"]
SHELLS = {
    **{name: ("posix", [name, "-c"]) for name in ("sh", "bash", "zsh", "fish")},
    "pwsh": ("powershell", ["pwsh", "-NoProfile", "-Command"]),
    # Arguments as Windows PowerShell 5.1 passes them.
    "pwsh-legacy": (
        "powershell",
        ["pwsh", "-NoProfile", "-Command", "$PSNativeCommandArgumentPassing='Legacy';"],
    ),
}


@pytest.fixture(scope="module")
def browser():
    as_root = hasattr(os, "geteuid") and os.geteuid() == 0
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=CHROMIUM, chromium_sandbox=not as_root)


@pytest.fixture
def home(tmp_path):
    return tmp_path / "Zoë’s 'home'"


@pytest.fixture
def open_report(browser, run, tmp_path):
    """Writes the report and opens it. The page must raise no error, and load nothing."""
    troubles, contexts = [], []

    def open_report(width=1280, **options):
        run("recall", "report", "-o", "r.html")
        address = (tmp_path / "r.html").as_uri()
        contexts.append(browser.new_context(viewport={"width": width, "height": 900}, **options))
        contexts[-1].grant_permissions(["clipboard-read", "clipboard-write"])
        page = contexts[-1].new_page()
        for event in ("pageerror", "dialog", "console"):
            page.on(event, lambda trouble: troubles.append(trouble))  # older Playwright takes no built-in
        page.on("request", lambda one: one.url.startswith((address, "data:")) or troubles.append(one))
        page.goto(address)
        return page

    yield open_report
    for context in contexts:
        context.close()
    assert troubles == []


def keep_receipt(home, **fields):
    picture, output = Image.new("RGB", (400, 300), "white"), io.BytesIO()
    ImageDraw.Draw(picture).rectangle(FIRST, MAGENTA)
    ImageDraw.Draw(picture).rectangle(SECOND, CYAN)
    picture.save(output, "PNG")
    image = image_id(output.getvalue())
    with open_store(home) as store:
        store.put_image(image, "a.png", output.getvalue(), 400, 300)
        store.put_record(record("receipts/" + "long" * 30 + ".png", image=image, **fields), [])
    return image


@pytest.fixture
def receipt(home):
    candidates = [
        {"value": "80.90", "text": "RM 80,90", "views": ["whole"], "box": FIRST, "page": 1},
        {"value": "-1.250", "text": "-1.250", "views": ["ocr"], "box": SECOND, "page": 1},
    ]
    return keep_receipt(
        home,
        merchant="Acme",
        total=doubt("80.90", candidates=candidates, type="amount"),
        date=doubt("2018-03-05", type="date"),
        tax=doubt(None, type="amount"),
        items=[row(name="Tea", amount="1.00"), row(name="Cake", amount=doubt("4.50", type="amount"))],
    )


def run_copied(page, shell="sh"):
    """Runs what is on the clipboard, in a terminal that knows nothing of VISION_HOME."""
    *program, last = SHELLS[shell][1]
    copied = page.evaluate("navigator.clipboard.readText()")
    arguments = [*program, last + copied] if last.endswith(";") else [*program, last, copied]
    done = subprocess.run(arguments, env=clean_environment(), capture_output=True, timeout=120)
    assert done.returncode == 0, done.stderr
    return copied


def decided(home, image):
    return {path: one["value"] for path, one in Archive(str(home)).decisions()[image].items()}


def colors(element):
    shot = Image.open(io.BytesIO(element.screenshot())).convert("RGB")
    return {color for count, color in shot.getcolors(1 << 24) if count > 150}


def test_each_candidate_has_its_own_close_up_and_box(open_report, receipt):
    page = open_report()
    first, second = (colors(one) for one in page.locator("fieldset .close").all())
    assert MAGENTA in first - second and CYAN in second - first and (0xD9, 0x77, 0x06) in first & second
    picture = page.locator(".picture").bounding_box()
    scale = picture["width"] / 400
    for drawn, box in zip(page.locator(".picture .box").all(), (FIRST, SECOND)):
        place = drawn.bounding_box()
        found = [(place["x"] - picture["x"]) / scale, (place["y"] - picture["y"]) / scale]
        assert found == pytest.approx(box[:2], abs=2)
    assert page.locator(".picture text").all_text_contents() == ["1a", "1b"]


@pytest.mark.skipif(not shutil.which("sh"), reason="needs sh")
def test_every_doubt_is_settled_by_keyboard_alone(open_report, receipt, home):
    page = open_report()
    assert page.locator("#progress").inner_text() == "0 of 4 decided"
    for key in ("Tab", "Enter", "ArrowDown", "Enter", "Tab"):  # the second total; then to the date's box
        page.keyboard.press(key)
    page.keyboard.type("05/03/18\n")
    assert "year-month-day" in page.locator("[data-path=date] .problem").inner_text()
    page.keyboard.press("ControlOrMeta+a")
    page.keyboard.type("2018-05-03\n")
    assert "Item 2 (Cake) amount" in page.locator("fieldset:focus-within legend").inner_text()
    for key in ("Enter", "Tab", "Enter", "Enter"):  # the item as read; no tax; the copy button
        page.keyboard.press(key)
    playwright.expect(page.locator("#advice")).to_contain_text("Copied")
    run_copied(page)
    expected = {"total": "-1.250", "date": "2018-05-03", "items.2.amount": "4.50", "tax": None}
    assert decided(home, receipt) == expected
    assert open_report().locator(".fields .badge", has_text="confirmed").count() == 3


def test_decisions_can_be_changed_and_undone_and_outlive_a_reload(open_report, receipt):
    page = open_report()
    total, command = page.locator("[data-path=total]"), page.locator("#command")
    total.get_by_role("radio").first.check()
    total.get_by_role("textbox").fill("1,234")
    total.get_by_role("textbox").blur()
    assert "1234 for thousands" in total.inner_text() and command.input_value() == ""
    total.get_by_role("textbox").fill("-12,50")
    page.get_by_role("button", name="Acme").click()
    page.keyboard.type("Acme Ltd")
    page.locator("[data-path=tax]").get_by_label("Not printed").check()
    page.reload()
    ending = f"{receipt} total '--value=-12,50' {receipt} merchant 'Acme Ltd' {receipt} tax --absent"
    assert command.input_value().endswith(ending)
    total.get_by_role("button", name="Undo").click()
    assert " total " not in command.input_value()


@pytest.mark.parametrize("values", [PLAIN_VALUES, PLAIN_VALUES + ENCODED_VALUES], ids=["plain", "encoded"])
@pytest.mark.parametrize("shell", SHELLS)
def test_text_from_a_picture_stays_text_in_the_command(
    open_report, home, tmp_path, monkeypatch, shell, values
):
    if not shutil.which(SHELLS[shell][1][0]):
        pytest.skip(f"needs {shell}")
    monkeypatch.chdir(tmp_path)
    expected = {f"field {n}’s": value for n, value in enumerate(values)}
    image = keep_receipt(home, **{name: doubt(value, type="text") for name, value in expected.items()})
    page = open_report()
    page.keyboard.press("n")
    for _ in values:
        page.keyboard.press("Enter")
    page.select_option("#shell", SHELLS[shell][0])
    page.click("#copy")
    playwright.expect(page.locator("#advice")).to_contain_text("Copied")
    copied = run_copied(page, shell)
    assert decided(home, image) == expected and not (tmp_path / "ran").exists()
    assert copied.isprintable() and ("--encoded" in copied) == (values is not PLAIN_VALUES)


def test_without_scripts_it_reads_whole_and_offers_no_dead_controls(open_report, receipt):
    page = open_report(java_script_enabled=False)
    text = page.locator("body").inner_text()
    for part in (
        "recall.py confirm ID FIELD VALUE",
        receipt,
        "items.2.amount",
        "The reads differ.",
        "-1.250",
    ):
        assert part in text
    assert page.locator("button:visible, input[type=text]:visible, input[type=radio]:visible").count() == 0
    assert MAGENTA in colors(page.locator("fieldset .close").first)


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_it_fits_a_phone_in_either_theme(open_report, receipt, scheme):
    page = open_report(390, color_scheme=scheme)
    page.get_by_role("radio").first.check()
    edges = page.locator("body *:not(svg *)").evaluate_all(
        "all => all.map(e => e.getBoundingClientRect().right)"
    )
    assert 350 < max(edges) <= 390
    corner = Image.open(io.BytesIO(page.screenshot())).convert("L").getpixel((2, 2))
    assert (corner < 60) == (scheme == "dark")
