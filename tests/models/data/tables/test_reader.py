import csv
import gzip
import io
import json
import zipfile

import polars as pl
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st

from heartfuse.models.cells import unknown_as_null
from heartfuse.models.data.tables import reader
from heartfuse.models.data.tables.reader import read_table
from heartfuse.models.errors import InputError

CLEAN = "age,pain,shift,name\n63,None,2.3,Ann Lee\n41,typical,,Bo\n57,?,-0.5,Cy\n"
HEADERS = ["age", "pain", "shift", "name"]
ROWS = [("63", "None", "2.3", "Ann Lee"), ("41", "typical", None, "Bo"), ("57", "?", "-0.5", "Cy")]
RECORDS = pl.read_csv(CLEAN.encode()).to_dicts()
SEMICOLONS = CLEAN.replace(",", ";")
SAVED_AS = {
    "clean": CLEAN,
    "semicolons": SEMICOLONS,
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "decimal commas": SEMICOLONS.replace(".", ","),
    "quoted decimal commas": CLEAN.replace("2.3", '"2,3"').replace("-0.5", '"-0,5"'),
    "windows line ends": CLEAN.replace("\n", "\r\n"),
    "old mac line ends": CLEAN.replace("\n", "\r"),
    "a byte-order mark": "\ufeff" + CLEAN,
    "no last line end": CLEAN.rstrip(),
    "spaces": CLEAN.replace(",", " , "),
    "a space before a quote": CLEAN.replace(",Bo", ', "Bo"'),
    "empty rows": "\n" + CLEAN.replace("\n", "\n\n,,,\n  \n"),
    "a title": "Clinic export, March\n\n" + CLEAN,
    "a padded title": "Clinic export;;;\nRows:;3;;\n;;;\n" + SEMICOLONS,
    "a separator line": "sep=;\n" + SEMICOLONS,
    "a trailing separator": CLEAN.replace("\n", ",\n"),
    "a repeated header": CLEAN.replace("\n57", "\n\nage,pain,shift,name\n57"),
    "windows-1252": CLEAN.replace("Ann Lee", "Ann Lee\u00a0").encode("cp1252"),
    "utf-16": CLEAN.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
    "utf-32": CLEAN.encode("utf-32"),
    "json": json.dumps(RECORDS, indent=2),
    "json in an envelope": json.dumps({"count": 3, "patients": RECORDS}),
    "json from a chat": f"```json\n// invented\n{json.dumps(RECORDS)}\n```\n",
    "json lines": "\n".join(map(json.dumps, RECORDS)),
    "json by column": json.dumps({name: [record[name] for record in RECORDS] for name in HEADERS}),
    "json by column and index": json.dumps({name: dict(enumerate(r[name] for r in RECORDS)) for name in HEADERS}),
    "json split": json.dumps({"columns": HEADERS, "index": [0, 1, 2], "data": [[*r.values()] for r in RECORDS]}),
    "arff": "% Invented, for a test\n@RELATION clinic\n@attribute age numeric\n@attribute 'pain' {None,typical}\n"
    "@attribute shift real\n@attribute name string\n\n@data\n63,None,2.3,'Ann Lee'\n% a remark\n41,typical,,Bo\n"
    "57, ?, -0.5, Cy\n",
    "a code fence": f"```csv\n{CLEAN}```\n",
}


@pytest.fixture
def file(tmp_path):
    def write(content):
        path = tmp_path / "table [1].csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


def zipped(**files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return buffer.getvalue()


def workbook():
    buffer = io.BytesIO()
    with xlsxwriter.Workbook(buffer, {"strings_to_numbers": True}) as book:
        book.add_worksheet("About").write("A1", "Read me")
        sheet = book.add_worksheet("Patients")
        sheet.write("B1", "Clinic export")
        for at, row in zip((2, 3, 5, 6), [HEADERS, *ROWS], strict=True):
            sheet.write_row(at, 1, row)
    return buffer.getvalue()


def parquet():
    buffer = io.BytesIO()
    pl.read_csv(CLEAN.encode()).write_parquet(buffer)
    return buffer.getvalue()


PACKED = {
    "zip": zipped(**{"data/a.csv": CLEAN, "README.txt": "Hello", "__MACOSX/._a.csv": "x"}),
    "gzip": gzip.compress(CLEAN.encode(), mtime=0),
    "xlsx": workbook(),
    "parquet": parquet(),
}


@pytest.mark.parametrize("form", [*SAVED_AS, *PACKED])
def test_a_table_reads_the_same_however_it_was_saved(file, form):
    table = read_table(file((SAVED_AS | PACKED)[form])).cells
    assert (table.columns, table.rows()) == (HEADERS, ROWS)


def test_a_workbook_s_rows_keep_their_numbers(file):
    assert read_table(file(PACKED["xlsx"])).lines.tolist() == [4, 6, 7]


@pytest.mark.parametrize("header", [",a,b,c", "a,b,c"], ids=["pandas", "R"])
def test_an_index_column_without_a_name_is_kept(file, header):
    table = read_table(file(header + "\n1,7,8,0\n2,9,6,0\n3,4,4,0\n")).cells
    assert (table.columns, table.row(0)) == (["", "a", "b", "c"], ("1", "7", "8", "0"))


def test_r_s_row_names_are_an_index_though_rows_were_dropped(file):
    table = read_table(file('"age"\t"sex"\t"bp"\n"41"\t58\t"male"\t140\n"52"\t61\t"f"\tNA\n')).cells
    assert (table.columns, table.row(1)) == (["", "age", "sex", "bp"], ("52", "61", "f", "NA"))


def test_headers_that_look_like_patterns_are_only_names(file):
    assert read_table(file("*,^a.*$,a b\n1, 2,3\n")).cells.to_dicts() == [{"* ": "1", "^a.*$ ": "2", "a b": "3"}]


def test_a_single_column_is_a_table(file):
    assert read_table(file("note\nno pain today\nsome pain\n")).cells["note"].to_list() == [
        "no pain today",
        "some pain",
    ]


@pytest.mark.parametrize("separator", [",", " "])
def test_a_headerless_uci_file_gets_uci_s_names(file, separator):
    table = read_table(file("50,1,4,140,?,0,0,150,0,.5,2,?,-9,1\n".replace(",", separator) * 2)).cells
    assert (len(table), table["cp"][0], table["oldpeak"][0], table["num"][0]) == (2, "4", ".5", "1")


def test_a_uci_record_of_all_attributes_spans_lines(file):
    record = " ".join(f"{number}\n" if number % 8 == 0 else str(number) for number in range(1, 76)) + " name\n"
    block = read_table(file(record * 2))
    assert block.cells.select("age", "cp", "num").rows() == [("3", "9", "58")] * 2
    assert block.lines.tolist() == [1, 11]


@pytest.mark.parametrize(
    ("text", "cells"),
    [
        ("a;b\n1,234;x\n5;y\n", ["1,234", "5"]),
        ("a;b\n1,234;0,5\n5;1\n", ["1.234", "5"]),
        ("a;b\n1,234;0.5\n5;1\n", ["1,234", "5"]),
        ("a;b\n1.234;0,5\n5;1\n", ["1234", "5"]),
        ('a,b\n1.234,"1,2"\n5,1\n', ["1.234", "5"]),
        ('a,b\n"1,234,567",x\n"1,234.5",y\n', ["1234567", "1234.5"]),
        ("a;b\n1.234,5;x\n2,5;y\n", ["1234.5", "2.5"]),
        ('a,b\n"1,234",x\n5,y\n', ["1,234", "5"]),
        ('a,b\n"1,234",x\n2.5,y\n', ["1234", "2.5"]),
        ('a,b\n1.234,x\n"2,5",y\n', ["1.234", "2.5"]),
        ("a;b\n1,2;x\nleft;y\nright;z\n", ["1,2", "left", "right"]),
    ],
)
def test_a_comma_becomes_a_point_only_where_it_must_be_one(file, text, cells):
    assert read_table(file(text)).cells["a"].to_list() == cells


def test_lines_are_counted_past_titles_empty_rows_and_line_breaks_in_cells(file):
    block = read_table(file('Title\n\na,b,c\n1,"two\nlines",3\n\n4,5\'7",6\n7,8,9\n'))
    assert block.lines.tolist() == [4, 7, 8]
    assert block.cells["b"].to_list() == ["two\nlines", "5'7\"", "8"]


@given(
    rows=st.lists(st.tuples(*[st.text('ab,;" \né', max_size=6).map(lambda text: f"x{text}y")] * 3), min_size=1),
    separator=st.sampled_from(",;\t"),
    block=st.sampled_from([60, 1 << 20]),
)
def test_any_cells_come_back_wherever_the_blocks_are_cut(tmp_path_factory, rows, separator, block):
    path = tmp_path_factory.getbasetemp() / "any.csv"
    with path.open("w", encoding="utf-8", newline="") as stream:
        csv.writer(stream, delimiter=separator).writerows([("one", "two", "three"), *rows])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(reader, "BLOCK_BYTES", block)
        assert read_table(path).cells.rows() == rows


@given(st.binary(max_size=60), st.sampled_from([b"", b"a,b\n", b"PAR1", b"PK\3\4", b"\x1f\x8b", b"\xd0\xcf\x11\xe0"]))
def test_any_bytes_give_a_table_or_a_clear_error(tmp_path_factory, content, start):
    path = tmp_path_factory.getbasetemp() / "bytes.csv"
    path.write_bytes(start + content)
    try:
        outcome = len(read_table(path).cells) > 0
    except InputError as error:
        outcome = str(path) in str(error)
    assert outcome


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "it is empty"),
        ("a,b\n\n", "a header and no rows"),
        ("1,2,3\n4,5,6\n", "no header"),
        ("a,b,a\n1,2,3\n", "two columns are headed 'a'"),
        ("a,b\n1,2\n3,4,5\n6,7\n", "line 3: The row has 3 cells and the header has 2"),
        ('a,b\n1,2\n3,"4\n5,6\n', "line 3 opens a quote"),
        (b"\xff\xfen\0,\0a\0\n\0\0\xd8,50\n", "not text in one encoding"),
        ("<html><table>", "not a table"),
        ('{"a": 1}\n{"a": }\n', "line 2 is not valid JSON"),
        ('[{"a": 1}, 7]', "record 2 is not a JSON object"),
        ('{"a": [{"x": 1}], "b": [{"x": 2}]}', "several lists"),
        ("[" * 100_000, "nested too deeply"),
        ("@relation r\n@attribute a real\n@data\n{0 1}\n", "sparse ARFF"),
        ('a,b,c\n1,x,Lee\n2,y,"\n3,z,"\n4,w,Wu\n', "quote on line 3 takes line 4"),
        ('a,b,c\n1,"x,Lee\n2,y,Wu\n3,z",Ng\n', "quote on line 2 takes line 3"),
        ("a,b,c\n1,2,x\n\na,b,c,d,e\n1,2,x,4,5\n", "line 1 and line 4 both look like a header"),
        ("a,b,c\n" + "1,2,3\n" * 99 + "a,c,b\n1,3,2\n", "line 101 is a second header"),
        (zipped(**{"a.csv": CLEAN, "b.csv": CLEAN}), "it holds 'a.csv', 'b.csv'"),
        *[(content[:-30], "Save it again") for content in PACKED.values()],
        (",".join(f"c{at}" for at in range(1001)), "the limit is 1,000"),
        (",".join(f"d{at}" for at in range(50_000)), "the limit is 1,000"),
    ],
    ids=lambda value: str(value)[:20].encode("unicode_escape").decode(),
)
def test_what_cannot_be_read_is_refused_with_its_cause(file, content, cause):
    with pytest.raises(InputError, match=cause):
        read_table(file(content))


def test_too_many_rows_are_refused_from_the_first_block(file, monkeypatch):
    monkeypatch.setattr(reader, "MAX_ROWS", 50_000)
    monkeypatch.setattr(reader, "BLOCK_BYTES", 10_000)
    with pytest.raises(InputError, match="over 50,000 rows"):
        next(reader.read_blocks(file("a,b\n" + "1,2\n" * 500_000)))


def test_too_many_cells_to_hold_are_refused(file, monkeypatch):
    monkeypatch.setattr(reader, "MAX_CELLS_AT_ONCE", 10)
    with pytest.raises(InputError, match="over 10 cells"):
        read_table(file(CLEAN))


def test_words_for_unknown_become_null_but_none_stays():
    assert unknown_as_null(pl.Series(["?", "NA", "n/a", "NaN", "None", "0"])).to_list() == [None] * 4 + ["None", "0"]


def test_a_column_is_found_in_any_case_or_the_columns_are_listed():
    table = read_table(pl.DataFrame({"Heart Disease": ["1"], "age": ["2"]}))
    assert table.find("heart_disease") == "Heart Disease"
    with pytest.raises(InputError, match="'Heart Disease', 'age'"):
        table.find("target")


def test_whatever_is_left_out_is_told_with_its_line(file):
    table = read_table(file("Clinic export\n\nage,bp\n63,140\nage,bp\n41,120\n"))
    assert table.lines.tolist() == [4, 6]
    assert table.notes == (
        "Left out, as a title above the table: line 1.",
        "Left out, as a repeat of the header: line 5.",
    )


@pytest.mark.parametrize(
    ("top", "headers"),
    [
        ("id,age,BP,,chol\n,,Diastolic,Systolic,", ["id", "age", "BP (Diastolic)", "BP (Systolic)", "chol"]),
        ("id,BP,,Lipids,\n,Upper,Lower,LDL,HDL", ["id", "BP (Upper)", "BP (Lower)", "Lipids (LDL)", "Lipids (HDL)"]),
        ("id,age,sbp,dbp,chol\n,years,mmHg,,(mmol/L)", ["id", "age (years)", "sbp (mmHg)", "dbp", "chol (mmol/L)"]),
        (",Visit 1,,Visit 2,\nid,BP,HR,BP,HR", ["id", "Visit 1 (BP)", "Visit 1 (HR)", "Visit 2 (BP)", "Visit 2 (HR)"]),
        ("Person,,Visit,,\nid,age,sbp,dbp,chol", ["id", "age", "sbp", "dbp", "chol"]),
    ],
)
def test_a_header_of_two_rows_is_read_as_one(file, top, headers):
    table = read_table(file(top + "\nA,60,90,170,5\nB,50,80,160,6\n"))
    assert (table.cells.columns, table.lines.tolist()) == (headers, [3, 4])


def test_a_first_patient_with_no_numbers_is_no_part_of_the_header(file):
    assert len(read_table(file("id,age,sex,\nA,sixty,M,check\nB,50,F,\nC,40,F,\n"))) == 3


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8", "utf-16"])
def test_accents_come_back_however_far_down_they_start(file, monkeypatch, encoding):
    monkeypatch.setattr(reader, "BLOCK_BYTES", 64)
    names = ["Lee"] * 50 + ["Muñoz", "Søren Ågård", "O\u2019Brien"] * 20
    table = read_table(file(("name,age\r\n" + "".join(f"{name},50\r\n" for name in names)).encode(encoding)))
    assert table.cells["name"].to_list() == names
    assert any("cp1252" in note for note in table.notes) == (encoding == "cp1252")


@given(st.text(st.characters(exclude_categories=["C", "Z"], exclude_characters='",'), min_size=1))
def test_utf_8_is_never_taken_for_anything_else(tmp_path_factory, text):
    path = tmp_path_factory.getbasetemp() / "unicode.csv"
    path.write_text(f"age,sex,note\n50,m,{text}\n60,f,x\n", encoding="utf-8")
    assert read_table(path).original["note"][0] == text


def test_nested_values_are_kept_as_json(file):
    frame = pl.DataFrame({"age": [63], "codes": [["I20", "I25"]], "vitals": [{"bp": 140, "hr": 1.5}]})
    buffer = io.BytesIO()
    frame.write_parquet(buffer)
    for content in (buffer.getvalue(), frame.write_ndjson()):
        assert read_table(file(content)).original.row(0) == ("63", '["I20", "I25"]', '{"bp": 140, "hr": 1.5}')


@pytest.mark.parametrize("empty_row", ["", ",", ",,,"])
def test_a_short_row_is_noticed_beside_empty_ones(file, empty_row):
    assert read_table(file(f"a,b,c,d\n1,2,3,4\n{empty_row}\n5,6,7\n8,9,1,\n")).too_short == [4]
