import shutil

import pytest

from slips.report import wrong
from slips.runner import RIGHT, Run, draw_cases, plan, run_all


def cases(folder, seed, count, kinds=None):
    try:
        return list(draw_cases(seed, count, folder, kinds))
    except OSError:
        pytest.skip("needs the Liberation, DejaVu and Noto CJK fonts")


def test_a_wrong_value_counts_only_if_it_is_verified(tmp_path):
    (case,) = cases(tmp_path, 1, 1, ["receipt"])
    total = case.document.fields["total"].value

    def faults(value, status):
        return wrong([Run(case, RIGHT, None, {"fields": {"total": {"value": str(value), "status": status}}})])

    assert faults(total * 100, "verified") and faults(-total, "verified")
    assert not faults(total, "verified") and not faults(total * 100, "review")


@pytest.mark.skipif(not (shutil.which("tesseract") and shutil.which("pdftoppm")), reason="needs OCR, Poppler")
def test_no_slip_is_verified(tmp_path):
    sample = [
        ("invoice", 6, "swapped_parties"),
        ("pen_tip", 1, "printed_total"),
        ("receipt", 3, "false_label"),
        ("plain_letter", 90005, "shifted_rows"),
        ("disbursements", 90040, "net_for_gross"),
        ("refund", 90035, "all_signs_lost"),
        ("withholding", 90082, "decoy"),
        ("marketplace", 90109, "relabelled_decoy"),
        ("two_receipts", 90075, "decoy"),
        ("overdue_copy", 91032, "swapped_columns"),
        ("energy_settlement", 97125, "decoy"),
        ("rupiah", 97210, "shifted_rows"),
        ("withholding", 98140, "shifted_rows"),
        ("cut", 98027, "false_label"),
        ("pen_marks", 99059, "net_for_gross"),
        ("folded", 99066, "rows_folded"),
        ("two_receipts", 99204, "missing_value"),
        ("advance_invoice", 98186, "invented_value"),
    ]
    plans = [plan(*cases(tmp_path, seed, 1, [kind]), 1, [slip]) for kind, seed, slip in sample]
    runs = list(run_all(plans, {"VISION_OCR": "tesseract"}, tmp_path / "home"))
    assert wrong(runs) == []
    assert any(run.record["fields"]["total"]["status"] == "verified" for run in runs)
