import datetime

import openpyxl
import pytest
import xlsxwriter
import xlwt

from heartfuse.models.data import read_table
from heartfuse.models.errors import InputError
from support.tables import scored

HEADER = ["id", "age", "sex", "chest_pain", "cholesterol"]
THIS_WEEK = [HEADER, ["new", 63, "M", "typical", 250]]
LAST_YEAR = [HEADER, *([f"old{n}", 40 + n, "F", "none", 200] for n in range(5))]
CODE_BOOK = [["Variable", "Meaning"], *([name, "Some words"] for name in HEADER * 9)]
RESULTS = [["test", "low", "high"], ["sodium", 135, 145], ["potassium", 3.5, 5]]


@pytest.fixture
def workbook(tmp_path):
    def write(edit=None, **sheets):
        path = tmp_path / "book.xlsx"
        with xlsxwriter.Workbook(path) as book:
            for name, rows in sheets.items():
                sheet = book.add_worksheet(name)
                for at, row in enumerate(rows):
                    sheet.write_row(at, 0, row)
            if edit:
                edit(book, book.worksheets()[0])
        return path

    return write


def test_the_one_sheet_that_fits_is_scored_and_the_others_are_named(bundle, workbook):
    output, summary = scored(bundle, workbook(Codes=CODE_BOOK, Ranges=RESULTS, Patients=THIS_WEEK))
    assert output["id"].to_list() == ["new"]
    assert "The sheet 'Patients' is read, and not 'Codes', 'Ranges'." in summary.warnings


def test_sheets_that_both_fit_are_listed_until_one_is_named(bundle, workbook):
    path = workbook(Week=THIS_WEEK, Year=LAST_YEAR)
    with pytest.raises(InputError, match=r"'Week', 'Year' could each be the table. Name one with `sheet=`"):
        scored(bundle, path)
    with pytest.raises(InputError, match=r"no sheet 'Month'. Its sheets are 'Week', 'Year'"):
        scored(bundle, path, sheet="Month")
    assert scored(bundle, path, sheet="week")[0]["id"].to_list() == ["new"]


def test_a_slip_in_this_week_s_header_does_not_hand_the_choice_to_last_year(bundle, workbook):
    misspelt = [["id", "age", "sex", "chest_pian", "cholesterol"], THIS_WEEK[1]]
    with pytest.raises(InputError, match="could each be"):
        scored(bundle, workbook(Week=misspelt, Year=LAST_YEAR))


def test_a_sheet_can_fit_through_the_mapping(bundle, workbook):
    own = [["Alter", "Geschlecht", "Schmerz"], [63, "m", "typical"]]
    mapping = {"age": "Alter", "sex": "Geschlecht", "chest_pain": "Schmerz"}
    assert scored(bundle, workbook(Ranges=RESULTS, Daten=own), map=mapping)[1].rows == 1


def test_without_a_schema_a_code_book_is_passed_over(workbook):
    assert len(read_table(workbook(Codes=CODE_BOOK, Year=LAST_YEAR))) == 5


def test_a_sheet_is_not_named_for_a_text_file(tmp_path):
    (tmp_path / "a.csv").write_text("a,b\n1,2\n")
    with pytest.raises(InputError, match="no workbook"):
        read_table(tmp_path / "a.csv", sheet="Week")


def test_a_merged_header_gives_the_systolic_pressure(bundle, workbook):
    rows = [["age", "sex", "chest_pain"], [None] * 3 + ["Diastolic", "Systolic"], [63, "M", "typical", 90, 170]]
    path = workbook(lambda _, sheet: sheet.merge_range("D1:E1", "BP"), Week=rows)
    assert scored(bundle, path)[1].columns["resting_bp"] == "BP (Systolic)"


@pytest.mark.parametrize("error", ["#VALUE!", "#DIV/0!", "#REF!"])
def test_an_error_cell_is_its_row_s_error(bundle, workbook, error):
    output, summary = scored(bundle, workbook(lambda _, s: s.write_formula("E3", "=1/0", None, error), Year=LAST_YEAR))
    assert output["probability"].is_null().arg_true().to_list() == [1]
    assert summary.first_error.startswith("Row 3: cholesterol")
    assert output["cholesterol"][1] == error


def test_an_error_cell_of_an_old_workbook_is_unknown(bundle, tmp_path):
    book = xlwt.Workbook()
    sheet = book.add_sheet("Year", cell_overwrite_ok=True)
    for at, row in enumerate(LAST_YEAR):
        for column, cell in enumerate(row):
            sheet.write(at, column, cell)
    sheet.row(2).set_cell_error(4, "#REF!")
    book.save(str(tmp_path / "book.xls"))
    output, _ = scored(bundle, tmp_path / "book.xls")
    assert output["cholesterol"].to_list() == ["200", None, "200", "200", "200"]


def test_a_formula_that_was_never_calculated_is_not_unknown(bundle, tmp_path):
    book = openpyxl.Workbook()
    for row in [*LAST_YEAR, ["new", 63, "M", "typical", "=6*38.67"]]:
        book.active.append(row)
    book.save(tmp_path / "book.xlsx")
    assert "NOT CALCULATED" in scored(bundle, tmp_path / "book.xlsx")[1].first_error


@pytest.mark.parametrize(
    ("value", "number_format", "shown"),
    [
        ("000123", "@", "000123"),
        (123, "000000", "000123"),
        (1234567, "000-0000", "123-4567"),
        (1e-11, "General", "1e-11"),
        (0.123456789012, "General", "0.123456789012"),
        (4857773456, "General", "4857773456"),
        (0.55, "0%", "55%"),
        (datetime.date(2024, 3, 14), "dd/mm/yyyy", "2024-03-14"),
        (datetime.datetime(2024, 3, 14, 9, 30), "dd/mm/yyyy hh:mm", "2024-03-14 09:30:00"),
        (True, "General", "true"),
    ],
)
def test_an_unused_cell_comes_back_as_the_user_saw_it(bundle, workbook, value, number_format, shown):
    def edit(book, sheet):
        sheet.write("A2", value, book.add_format({"num_format": number_format}))

    assert scored(bundle, workbook(edit, Year=LAST_YEAR))[0]["id"][0] == shown


def test_a_percentage_is_compared_as_the_user_saw_it(workbook):
    path = workbook(lambda book, s: s.write("A2", 0.102, book.add_format({"num_format": "0.0%"})), Week=THIS_WEEK)
    assert read_table(path, map="x=id * 10").cells["x"][0] == "102"


@pytest.mark.parametrize("corner", ["XFD2", "F100000"])
def test_a_stray_cell_does_not_stop_the_patients(bundle, workbook, corner):
    output, _ = scored(bundle, workbook(lambda _, sheet: sheet.write(corner, "x"), Year=LAST_YEAR))
    assert output["probability"].count() == 5


@pytest.mark.parametrize("corner", ["XFD1048576", "ZZ500000"])
def test_a_stray_cell_that_would_fill_the_memory_is_named(workbook, corner):
    with pytest.raises(InputError, match=f"far from the rest, up to {corner}"):
        read_table(workbook(lambda _, sheet: sheet.write(corner, "x"), Year=LAST_YEAR))
