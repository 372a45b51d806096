"""Writing worksheets as an Office Open XML workbook. No cell is ever a formula."""

from __future__ import annotations

import datetime
import io
import re
import zipfile
from collections.abc import Iterator, Sequence
from decimal import Decimal
from html import escape

from sight.errors import UsageError
from sight.records.worksheet import Cell, Worksheet, looks_like_formula

MAX_ROWS, MAX_COLUMNS, MAX_TEXT, MAX_DIGITS = 1_048_576, 16_384, 32_767, 15
_EPOCH = datetime.date(1899, 12, 30)
_FIRST_DATE = datetime.date(1900, 3, 1)  # Excel wrongly treats 1900 as a leap year
_XML = '<?xml version="1.0" encoding="UTF-8" standalone="yes"?>\n'
_BASE = "http://schemas.openxmlformats.org"
_MAIN = f"{_BASE}/spreadsheetml/2006/main"
_RELATIONS = f"{_BASE}/officeDocument/2006/relationships"
_TYPE = "application/vnd.openxmlformats-officedocument.spreadsheetml"
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_PLAIN, _DOUBTFUL, _HEADER = range(3)


class _Styles:
    """Cell formats, numbered as they are first used."""

    def __init__(self) -> None:
        self._numbers: dict[tuple[str, int, bool], int] = {("General", _PLAIN, False): 0}

    def number(self, code: str, role: int, quoted: bool = False) -> int:
        return self._numbers.setdefault((code, role, quoted), len(self._numbers))

    def xml(self) -> str:
        custom = dict.fromkeys(code for code, _, _ in self._numbers if code not in ("General", "@"))
        ids = {code: number for number, code in enumerate(custom, 164)}
        codes = [f'<numFmt numFmtId="{number}" formatCode="{code}"/>' for code, number in ids.items()]
        ids.update({"General": 0, "@": 49})
        font = '<font>{}<sz val="11"/><color rgb="FF{}"/><name val="Calibri"/></font>'
        fonts = [font.format("", "000000"), font.format("", "7A4A00"), font.format("<b/>", "FFFFFF")]
        fill = '<fill><patternFill patternType="solid"><fgColor rgb="FF{}"/></patternFill></fill>'
        reserved = [f'<fill><patternFill patternType="{name}"/></fill>' for name in ("none", "gray125")]
        formats = [
            f'<xf numFmtId="{ids[code]}" fontId="{role}" fillId="{role and role + 1}" borderId="0" xfId="0"'
            f' applyNumberFormat="1" applyFont="1" applyFill="1" quotePrefix="{quoted:d}"/>'
            for code, role, quoted in self._numbers
        ]
        parts = {
            "numFmts": codes,
            "fonts": fonts,
            "fills": [*reserved, fill.format("FFE699"), fill.format("33415C")],
            "borders": ["<border><left/><right/><top/><bottom/><diagonal/></border>"],
            "cellStyleXfs": ['<xf numFmtId="0" fontId="0" fillId="0" borderId="0"/>'],
            "cellXfs": formats,
            "cellStyles": ['<cellStyle name="Normal" xfId="0" builtinId="0"/>'],
        }
        lists = (
            f'<{tag} count="{len(items)}">{"".join(items)}</{tag}>' for tag, items in parts.items() if items
        )
        return f'<styleSheet xmlns="{_MAIN}">{"".join(lists)}</styleSheet>'


def to_xlsx(worksheets: Sequence[Worksheet]) -> bytes:
    styles = _Styles()
    sheets = [f"worksheets/sheet{number}.xml" for number in range(1, len(worksheets) + 1)]
    output = io.BytesIO()
    with zipfile.ZipFile(output, "w", zipfile.ZIP_DEFLATED) as package:
        package.writestr("[Content_Types].xml", _XML + _content_types(sheets))
        package.writestr("_rels/.rels", _XML + _relations([("officeDocument", "xl/workbook.xml")]))
        package.writestr("xl/workbook.xml", _XML + _workbook(worksheets))
        targets = [*(("worksheet", sheet) for sheet in sheets), ("styles", "styles.xml")]
        package.writestr("xl/_rels/workbook.xml.rels", _XML + _relations(targets))
        for sheet, worksheet in zip(sheets, worksheets):
            package.writestr(f"xl/{sheet}", "".join(_sheet(worksheet, styles)))
        package.writestr("xl/styles.xml", _XML + styles.xml())
    return output.getvalue()


def _content_types(sheets: list[str]) -> str:
    parts = [("workbook.xml", "sheet.main"), ("styles.xml", "styles")]
    parts += [(name, "worksheet") for name in sheets]
    return (
        f'<Types xmlns="{_BASE}/package/2006/content-types">'
        '<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>'
        '<Default Extension="xml" ContentType="application/xml"/>'
        + "".join(
            f'<Override PartName="/xl/{name}" ContentType="{_TYPE}.{kind}+xml"/>' for name, kind in parts
        )
        + "</Types>"
    )


def _relations(targets: list[tuple[str, str]]) -> str:
    links = "".join(
        f'<Relationship Id="rId{number}" Type="{_RELATIONS}/{kind}" Target="{target}"/>'
        for number, (kind, target) in enumerate(targets, 1)
    )
    return f'<Relationships xmlns="{_BASE}/package/2006/relationships">{links}</Relationships>'


def _workbook(worksheets: Sequence[Worksheet]) -> str:
    sheets = filters = ""
    for index, worksheet in enumerate(worksheets):
        sheets += f'<sheet name="{worksheet.name}" sheetId="{index + 1}" r:id="rId{index + 1}"/>'
        last_cell = f"${_letters(len(worksheet.header) - 1)}${len(worksheet.rows) + 1}"
        filters += (
            f'<definedName name="_xlnm._FilterDatabase" localSheetId="{index}" hidden="1">'
            f"'{worksheet.name}'!$A$1:{last_cell}</definedName>"
        )
    return (
        f'<workbook xmlns="{_MAIN}" xmlns:r="{_RELATIONS}"><bookViews><workbookView/></bookViews>'
        f"<sheets>{sheets}</sheets><definedNames>{filters}</definedNames></workbook>"
    )


def _sheet(worksheet: Worksheet, styles: _Styles) -> Iterator[str]:
    if len(worksheet.rows) >= MAX_ROWS or len(worksheet.header) > MAX_COLUMNS:
        raise UsageError(
            f"the sheet {worksheet.name} is larger than Excel allows", "Use --where, or write a .csv."
        )
    letters = [_letters(index) for index in range(len(worksheet.header))]
    area = f"A1:{letters[-1]}{len(worksheet.rows) + 1}"
    yield (
        f'{_XML}<worksheet xmlns="{_MAIN}"><dimension ref="{area}"/><sheetViews>'
        '<sheetView workbookViewId="0"><pane ySplit="1" topLeftCell="A2" activePane="bottomLeft"'
        ' state="frozen"/></sheetView></sheetViews><cols>'
    )
    for index, title in enumerate(worksheet.header):
        longest = max([_width(title) + 2, *(_width(row[index].value) for row in worksheet.rows[:500])])
        yield f'<col min="{index + 1}" max="{index + 1}" width="{min(longest + 3, 60)}" customWidth="1"/>'
    yield "</cols><sheetData>"
    for number, row in enumerate([[Cell(title) for title in worksheet.header], *worksheet.rows], 1):
        cells = (
            _cell(f"{letter}{number}", cell.value, _HEADER if number == 1 else int(cell.doubtful), styles)
            for letter, cell in zip(letters, row)
        )
        yield f'<row r="{number}">{"".join(cells)}</row>'
    yield f'</sheetData><autoFilter ref="{area}"/></worksheet>'


def _cell(place: str, value: object, role: int, styles: _Styles) -> str:
    if value is None or value == "":
        return f'<c r="{place}" s="{styles.number("General", role)}"/>' if role else ""
    if isinstance(value, datetime.date) and value >= _FIRST_DATE:
        return f'<c r="{place}" s="{styles.number("yyyy-mm-dd", role)}"><v>{(value - _EPOCH).days}</v></c>'
    if isinstance(value, Decimal):
        # A spreadsheet would round away the digits past its fifteenth.
        if len(value.as_tuple().digits) <= MAX_DIGITS:
            decimals = len(f"{value:f}".partition(".")[2])
            code = "#,##0." + "0" * min(decimals, 20) if decimals else "0"
            return f'<c r="{place}" s="{styles.number(code, role)}"><v>{value:f}</v></c>'
        value = f"{value:f}"
    # The limit counts UTF-16 units. Excel reads _x0041_ as an escape, so its underscore is escaped.
    text = _NOT_XML.sub("", str(value)).encode("utf-16-le")[: 2 * MAX_TEXT].decode("utf-16-le", "ignore")
    style = styles.number("@" if len(text) < 256 else "General", role, looks_like_formula(text))
    text = re.sub("_(?=x[0-9A-Fa-f]{4}_)", "_x005F_", escape(text, quote=False))
    return f'<c r="{place}" s="{style}" t="inlineStr"><is><t xml:space="preserve">{text}</t></is></c>'


def _width(value: object) -> int:
    text = "" if value is None else str(value)[:60]
    # Column widths are measured in digits. Capitals and East Asian characters are wider than a digit.
    return round(sum(2 if char >= "\u2e80" else 1.25 if char.isupper() else 1 for char in text))


def _letters(index: int) -> str:
    return (_letters(index // 26 - 1) if index >= 26 else "") + chr(ord("A") + index % 26)
