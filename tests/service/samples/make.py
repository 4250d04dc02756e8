"""Writes one synthetic table in each format, with writers that share no code with logitd's readers.

It needs pandas, odfpy, pyreadstat, xlwt, pyxlsbwriter, and the ReadStat library.
"""

from ctypes import CDLL, CFUNCTYPE, c_double, c_long, c_size_t, c_void_p, string_at
from datetime import date, datetime
from pathlib import Path

import pandas as pd
import pyreadstat
import xlwt
from odf import table, text
from odf.opendocument import OpenDocumentSpreadsheet
from pyxlsbwriter import XlsbWriter

HERE = Path(__file__).parent
NAMES = ["loan_amount", "grade", "opened", "note", "bad"]
ROWS = [
    [1200.5, "café", date(2024, 1, 31), "a & b", 0],
    [0.1, "café", date(1959, 12, 31), "0123456789" * 60, 1],
    [None, "B", date(2024, 2, 29), None, 0],
    [-75.0, "B", None, "last", 1],
]
FRAME = pd.DataFrame(ROWS, columns=NAMES).fillna({"note": ""})
LABELS = {0: "repaid", 1: "defaulted"}


def packages():
    coded = FRAME.fillna({"loan_amount": 99_999}).replace({"note": {"": "none"}})
    options = {
        "variable_value_labels": {"bad": LABELS},
        "missing_ranges": {"loan_amount": [{"lo": 90_000, "hi": 100_000}], "note": ["none"]},
    }
    pyreadstat.write_sav(coded, HERE / "plain.sav", **options)
    pyreadstat.write_sav(coded, HERE / "bytecode.sav", row_compress=True, **options)
    pyreadstat.write_sav(coded, HERE / "zlib.zsav", compress=True, **options)

    stata = FRAME.astype({"loan_amount": "float32", "opened": "datetime64[s]"})
    options = {"write_index": False, "convert_dates": {"opened": "td"}, "value_labels": {"bad": LABELS}}
    stata.to_stata(HERE / "118.dta", version=118, convert_strl=["note"], **options)
    stata.drop(columns="note").to_stata(HERE / "114.dta", version=114, **options)


def sas(name, compression):
    """No Python package writes SAS files, so this calls the ReadStat library."""
    library = CDLL("libreadstat.so.1")
    library.readstat_writer_init.restype = library.readstat_add_variable.restype = c_void_p
    written = bytearray()

    @CFUNCTYPE(c_size_t, c_void_p, c_size_t, c_void_p)
    def write(data, length, _):
        written.extend(string_at(data, length))
        return length

    writer = c_void_p(library.readstat_writer_init())
    library.readstat_set_data_writer(writer, write)
    library.readstat_writer_set_compression(writer, compression)
    variables = []
    for column, value in zip(NAMES, ROWS[0], strict=True):
        kind, width = (0, 600) if isinstance(value, str) else (5, 8)
        variables.append(c_void_p(library.readstat_add_variable(writer, column.encode(), kind, c_size_t(width))))
    library.readstat_variable_set_format(variables[NAMES.index("opened")], b"DATE9.")
    library.readstat_begin_writing_sas7bdat(writer, None, c_long(len(ROWS)))
    for row in ROWS:
        library.readstat_begin_row(writer)
        for variable, value in zip(variables, row, strict=True):
            if value is None:
                library.readstat_insert_missing_value(writer, variable)
            elif isinstance(value, str):
                library.readstat_insert_string_value(writer, variable, value.encode())
            else:
                number = (value - date(1960, 1, 1)).days if isinstance(value, date) else value
                library.readstat_insert_double_value(writer, variable, c_double(number))
        library.readstat_end_row(writer)
    assert library.readstat_end_writing(writer) == 0
    (HERE / name).write_bytes(written)


def xls():
    """The grades are merged, and one row is hidden."""
    book = xlwt.Workbook()
    sheet = book.add_sheet("Loans", cell_overwrite_ok=True)
    for row, values in enumerate([NAMES, *ROWS]):
        for column, value in enumerate(values):
            sheet.write(row, column, value, xlwt.easyxf(num_format_str="yyyy-mm-dd" if column == 2 else "General"))
    sheet.write_merge(1, 2, 1, 1, "café")
    sheet.row(3).hidden = True
    book.save(HERE / "97.xls")


def xls_with_formula():
    book = xlwt.Workbook()
    sheet = book.add_sheet("Loans")
    for row, values in enumerate([["amount", "bad"], [1, 0], [xlwt.Formula("A2*2"), 1]]):
        for column, value in enumerate(values):
            sheet.write(row, column, value)
    book.save(HERE / "formula.xls")


def xlsb():
    rows = [[datetime(it.year, it.month, it.day) if isinstance(it, date) else it for it in row] for row in ROWS]
    with XlsbWriter(str(HERE / "binary.xlsb")) as book:
        book.add_sheet("Loans")
        book.write_sheet([NAMES, *rows])


def ods_cell(value):
    if isinstance(value, date):
        return table.TableCell(valuetype="date", datevalue=value.isoformat())
    if isinstance(value, str):
        cell = table.TableCell(valuetype="string")
        cell.addElement(text.P(text=value))
        return cell
    return table.TableCell() if value is None else table.TableCell(valuetype="float", value=value)


def ods():
    """As the xls, and with the million empty rows that LibreOffice writes."""
    sheet = table.Table(name="Loans")
    for row, values in enumerate([NAMES, *ROWS]):
        cells = [ods_cell(value) for value in values]
        if row == 1:
            cells[1].setAttribute("numberrowsspanned", 2)
        if row == 2:
            cells[1] = table.CoveredTableCell()
        element = table.TableRow(visibility="collapse" if row == 3 else "visible")
        for cell in [*cells, table.TableCell(numbercolumnsrepeated=16_000)]:
            element.addElement(cell)
        sheet.addElement(element)
    sheet.addElement(table.TableRow(numberrowsrepeated=1_000_000))
    book = OpenDocumentSpreadsheet()
    book.spreadsheet.addElement(sheet)
    book.save(HERE / "open.ods")


packages()
sas("plain.sas7bdat", compression=0)
sas("compressed.sas7bdat", compression=1)
xls()
xls_with_formula()
xlsb()
ods()
