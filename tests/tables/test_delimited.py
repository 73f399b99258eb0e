"""CSV files as Excel, R, pandas and people save them."""

import numpy as np
import pandas as pd
import pytest

import plm
from app.tables import ReadOptions, delimited, read_file
from plm.errors import DataError
from tests.tables.reading import read, refusal

CLEAN = "price,city,size\n1250.5,Zürich,3\n980.25,Bern,12\n14000,Zürich,7\n"
TABLE = {"price": [1250.5, 980.25, 14000], "city": ["Zürich", "Bern", "Zürich"], "size": [3, 12, 7]}
ROWS = CLEAN.partition("\n")[2]
GERMAN = CLEAN.replace(",", ";").replace(".", ",")

SAME_TABLE = {
    "clean": CLEAN,
    "windows lines": CLEAN.replace("\n", "\r\n"),
    "old mac lines": CLEAN.replace("\n", "\r"),
    "no last newline": CLEAN.strip(),
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "spaces": CLEAN.replace(",", " "),
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": GERMAN,
    "thousands points": GERMAN.replace("1250", "1.250").replace("14000", "14.000"),
    "thousands spaces": GERMAN.replace("1250", "1\u202f250").replace("14000", "14 000"),
    "thousands commas": CLEAN.replace("1250.5", '"1,250.5"').replace("14000", '"14,000"'),
    "separator line": "sep=;\n" + GERMAN,
    "space after separator": CLEAN.replace(",", ", "),
    "space before quote": CLEAN.replace(",Zürich,", ', "Zürich", '),
    "spaces and case in names": " Price , CITY,size \n" + ROWS,
    "title": "House price, by size\n\n" + CLEAN,
    "title as Excel saves it": "price,,\n,,\n" + CLEAN,
    "comments": "# exported today\n" + CLEAN.replace("980", "# checked\n980"),
    "empty rows": CLEAN.replace("980", "\n,,\n  \n980") + ",,\n,,\n\n",
    "empty columns": "".join(f",{line},,\n" for line in CLEAN.splitlines()),
    "separator after rows only": "price,city,size\n" + ROWS.replace("\n", ",\n"),
    "separator after header only": "price,city,size,\n" + ROWS,
    "totals": CLEAN + "Total,,22\n",
    "footnote": CLEAN + "Source: land registry\n",
    "footnote as Excel saves it": CLEAN + ",,\nSource: land registry,,\n",
    "write.csv": '"","price","city","size"\n"1",1250.5,"Zürich",3\n"2",980.25,"Bern",12\n'
    '"3",14000,"Zürich",7\n',
    "write.table": '"price" "city" "size"\n"1" 1250.5 "Zürich" 3\n"2" 980.25 "Bern" 12\n'
    '"3" 14000 "Zürich" 7\n',
    "unused columns": 'price,city,size,note,note\n1250.5,Zürich,3,"1,234",12x\n'
    '980.25,Bern,12,"two\nlines",\0\n14000,Zürich,7,5" pipe,01/02/2024\n',
}


@pytest.mark.parametrize("stretch", [1, 2**23])
@pytest.mark.parametrize("text", SAME_TABLE.values(), ids=SAME_TABLE)
def test_ordinary_variants_give_the_clean_table(text, stretch, monkeypatch):
    monkeypatch.setattr(delimited, "_STRETCH_BYTES", stretch)
    assert read(text, *TABLE) == TABLE


@pytest.mark.parametrize(
    ("encoding", "name", "label"),
    [
        ("utf-8-sig", "房价", "北京"),
        ("utf-8", "m²", "£"),
        ("utf-16", "房价", "👩‍🔧"),
        ("gb18030", "房价", "北京"),
        ("cp1252", "Größe", "Málaga"),
        ("cp1251", "цена", "Новосибирск"),
        ("cp1250", "cena", "České Budějovice"),
        ("shift_jis", "価格", "北海道の店"),
    ],
)
@pytest.mark.parametrize("rows", [1, 20_000])
def test_encodings(encoding, name, label, rows):
    content = (f"{name},kind\r\n" + f"1.5,{label}\r\n" * rows).encode(encoding)
    assert read(content, name, "kind") == {name: [1.5] * rows, "kind": [label] * rows}


def among_numbers(word, encoding):
    lines = (f"{row * 1.37:.2f},{word if row % 2 else 'north'}\n" for row in range(60))
    return ("a,kind\n" + "".join(lines)).encode(encoding)


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        ("cp1252", "España Genève Tromsø naïve Köln £"),
        ("gb18030", "北京 上海 男 销售额"),
        ("cp932", "東京 価格 りんご"),
        ("cp949", "서울 부산"),
        ("cp1251", "Москва да"),
        ("cp1250", "Wrocław Białystok"),
    ],
)
def test_one_word_among_many_numbers(encoding, words):
    for word in words.split():
        assert read(among_numbers(word, encoding), "kind")["kind"][1] == word


def test_a_word_in_doubt_is_shown_both_ways():
    content = among_numbers("Bodø", "cp1252")
    assert "'Bodø' or 'Bodř'. Set `encoding`" in refusal(content, "kind").message
    assert read(content, "kind", encoding="cp1252")["kind"][1] == "Bodø"


def test_the_only_accent_may_come_late():
    content = ("a,kind\n" + "1,plain\n" * 50_000 + "2,café\n").encode("cp1252")
    assert read(content, "kind")["kind"][-1] == "café"


def test_an_accent_past_the_opening_megabytes_asks_for_the_encoding():
    content = ("a,kind\n" + f"1,{'plain' * 200}\n" * 5_000 + "2,café\n").encode("cp1252")
    assert "Set `encoding`" in refusal(content, "kind").message
    assert read(content, "a")["a"][-1] == 2
    assert read(content, "kind", encoding="cp1252")["kind"][-1] == "café"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "gb18030"])
def test_a_long_file_is_not_cut_inside_a_character(encoding):
    label = "北京的房价" * 101
    content = ("a,kind\n" + f"1,{label}\n" * 5_000).encode(encoding)
    assert set(read(content, "kind")["kind"]) == {label}


def test_any_text_encoding_can_be_given_and_no_byte_is_replaced():
    assert read("a,b\n1,Αθήνα\n".encode("iso8859_7"), "b", encoding="greek") == {"b": ["Αθήνα"]}
    for encoding in ("cp1252", "utf-8", "shift_jis"):
        assert refusal(b"a,b\n1,K\x81\n2,x\n", "b", encoding=encoding).code == "wrong_encoding"
    for encoding in ("zlib", "punycode", "klingon", "\0"):
        assert refusal("a\n1\n", "a", encoding=encoding).code == "invalid_option"


def test_garbled_names_point_to_the_encoding():
    assert "`encoding`" in refusal("房价,a\n1,2\n", "房价", encoding="cp1252").message


def test_options_settle_the_encoding_and_separator():
    content = "t °C;a,b\n1;2,3\n".encode("cp1252")
    assert read(content, "t °C", encoding="cp1252", separator="semicolon") == {"t °C": [1]}


def test_na_is_missing_in_a_few_rows_and_in_doubt_in_many():
    def fit(count):
        text = "g,y\n" + "Asia,1\nEurope,2\nAsia,3\n" * 10 + "NA,3\n" * count
        return plm.fit(
            read_file(text.encode(), None, None, {"g": "any", "y": "any"}, {}, ReadOptions()),
            "y ~ g",
        )

    assert fit(3).document.n_dropped == 3
    with pytest.raises(DataError, match="`missing=NA`"):
        fit(15)


def test_pandas_index_and_gaps():
    frame = pd.DataFrame({"a": [0.1, np.nan, 1e-300], "b": [True, False, True]})
    assert read(frame.to_csv(), "a", "b") == {
        "a": [0.1, None, 1e-300],
        "b": ["true", "false", "true"],
    }


def test_a_lone_column_of_decimal_commas():
    assert read("z\n1,5\n2,25\n", "z") == {"z": [1.5, 2.25]}


def test_a_row_with_only_unused_cells_is_still_a_row():
    assert read("id,a,b\n1,1,2\n2,,\n,,\n3,5,6\n", "a", "b") == {
        "a": [1, None, 5],
        "b": [2, None, 6],
    }


@pytest.mark.parametrize("text", ["a,b\n1,2\n,\n3,4\n\n", "a\n1\n\n3\n\n", 'a\n1\n""\n3\n'])
def test_every_row_keeps_empty_rows_in_place(text):
    assert read(text, "a", every_row=True) == {"a": [1, None, 3]}


def test_total_stays_where_it_is_a_category():
    text = "sex,n\nmale,1\nTotal,3\nmale,2\nTotal,5\n"
    assert read(text, "n") == {"n": [1, 3, 2, 5]}


def test_a_last_row_that_may_be_data_is_kept():
    assert read("state,n\ngood,1\npoor,2\naverage,5\n", "n") == {"n": [1, 2, 5]}
    assert read("loss,n\nsome,1\nnone,2\ntotal,5\n", "n", every_row=True) == {"n": [1, 2, 5]}
    assert read("id,n\n1,1\n2,2\nAverage,1.5\n", "n", every_row=True) == {"n": [1, 2]}


def test_a_few_untidy_rows_in_a_long_file():
    rows = [f"{i},note\n" for i in range(100_000)]
    rows[7] += ",\n"
    rows[60_000] = '60000,"two\nlines"\n'
    assert read("a,b\n" + "".join(rows), "a") == {"a": list(range(100_000))}
    assert "Line 100004 " in refusal("a,b\n" + "".join(rows) + "1,2,3\n4,5\n", "a").message


def test_codes_keep_a_leading_zero_that_comes_late():
    assert read("zip\n" + "10115\n" * 500 + "01067\n", "zip")["zip"][-2:] == ["10115", "01067"]


@pytest.mark.parametrize(
    ("text", "code", "words"),
    [
        ("a,b,c\n1,2,3\n4,5\n6,7,8\n", "ragged_rows", "Line 3 has 2 cells"),
        ("a,b\n1,2\n3,4\n1,250.5,6\n", "ragged_rows", "Line 4 has 3 cells"),
        ("a,b\n1,5,2\n2,5,3\n", "ragged_rows", "Line 2 has 3 cells"),
        ('a,b,note\n1,2,"big\n3,4,x\n5,6,y\n', "malformed_csv", "Line 2 opens a quote"),
        ('a,b,note\n1,2,"big\n3,4,x\n5,6,"small\n7,8,y\n', "malformed_csv", "Line 2"),
        ("a,b,a\n1,2,3\n", "duplicate_column", "'a'"),
        ("Title\naa;bb\n1;2\n", "unknown_column", "Did you mean 'aa'?"),
        ("a,b\n1,2\n12x,3\n4,5\n", "invalid_cell", "row 1: '12x'"),
        ('a,b\n"1,5",2\n12x,3\n"2,5",5\n', "invalid_cell", "row 1: '12x'"),
        ("table.csv", "empty_table", "put @ before"),
        ("a,b,c1,2,34,5,6", "empty_table", "--data-binary"),
        (" \n\n", "empty_table", "empty"),
    ],
)
def test_refusals_name_the_cause(text, code, words):
    error = refusal(text, "a", "b")
    assert error.code == code
    assert words in error.message


def test_other_columns_vouch_for_a_decimal_mark():
    assert read("a;b\n6,575;4,98\n", "a") == {"a": [6.575]}
    assert read("a;b\n6.575;4.98\n", "a") == {"a": [6.575]}


def test_thousands_need_more_than_a_decimal_mark_elsewhere():
    for text in ('a,b\n"6,575",4.98\n', "a;b\n6.575;1.004,98\n"):
        assert read(text, "a") == {"a": [6575]}
    for text in ("a;b\n6.575;4,98\n", "a;b\n6.575;4\n", 'a,b\n"6,575",4\n'):
        assert refusal(text, "a").code == "ambiguous_number"
