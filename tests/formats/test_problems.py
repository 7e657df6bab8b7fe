import csv
import json
from datetime import date
from io import StringIO

import pyarrow as pa
import pytest
from huggingface_hub import constants
from hypothesis import given
from hypothesis import strategies as st
from openpyxl import Workbook
from pyarrow.parquet import write_table

from anchorscope import limits
from anchorscope.errors import InputError
from anchorscope.formats.problems import Problem, fetch_problems, read_problems
from tests.hub import ScriptedHub
from tests.shared import shared_file

PROBLEMS = [('Zoë’s "café" has 3, then 4;\nhow many?', "7"), ("Is 9 prime?", "no"), ("Halve 1.", "0.5")]


def pairs(path, **columns):
    return [(problem.question, problem.answer) for problem in read_problems(path, **columns).problems]


@pytest.fixture
def read(tmp_path):
    def written_and_read(content, **columns):
        (tmp_path / "problems").write_bytes(content if isinstance(content, bytes) else content.encode())
        return pairs(tmp_path / "problems", **columns)

    return written_and_read


def delimited(rows, separator=",", **options):
    csv.writer(text := StringIO(), delimiter=separator, **options).writerows(rows)
    return text.getvalue()


def workbook(tmp_path, *sheets, number_format=None):
    book = Workbook()
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
        if number_format:
            sheet.cell(sheet.max_row, 2).number_format = number_format
    book.save(tmp_path / "book.xlsx")
    return (tmp_path / "book.xlsx").read_bytes()


@pytest.mark.parametrize(
    ("name", "count", "answer", "ending"),
    [
        ("gsm8k-test.jsonl", 600, "18", "farmers' market?"),
        ("aqua-test.json", 254, "A", "E)None of these"),
        ("strategyqa-dev.json", 229, "no", "New York?"),
        ("math-selected.json", 106, "120", "^6$?"),
    ],
)
def test_the_published_sets_load_as_they_are(name, count, answer, ending):
    problems = read_problems(shared_file(f"data/problems/{name}")).problems
    assert (len(problems), problems[0].answer) == (count, answer)
    assert problems[0].question.endswith(ending)
    assert max(len(problem.answer) for problem in problems) < 100


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("separator", ",;\t")
def test_a_spreadsheets_text_gives_the_same_as_clean_json(read, encoding, separator):
    half = "0,5" if separator == ";" else "0.5"
    rows = [["My questions"], [], ["", "Question ", "ANSWER", ""]]
    rows += [
        [n, question, answer, ""]
        for n, ((question, _), answer) in enumerate(zip(PROBLEMS, [7, "FALSE", half], strict=True))
    ]
    assert read(delimited([*rows, ["", "", "", ""]], separator).encode(encoding)) == PROBLEMS
    assert read(json.dumps([{"question": q, "answer": a} for q, a in PROBLEMS]).encode(encoding)) == PROBLEMS


def test_a_workbook_and_parquet_give_the_same(read, tmp_path):
    questions = [question for question, _ in PROBLEMS]
    rows = [["Title"], [], ["question", "answer"], *zip(questions, [7.0, False, 0.1 + 0.4], strict=True)]
    assert read(workbook(tmp_path, [["Notes"]], rows)) == PROBLEMS
    assert read(workbook(tmp_path, [rows[2], ["Share?", 0.07]], number_format="0%")) == [("Share?", "7%")]
    write_table(pa.table({"problem": questions, "gt_answer": [7.0, 1e20, 0.5]}), tmp_path / "table")
    assert [answer for _, answer in read((tmp_path / "table").read_bytes())] == ["7", "1" + "0" * 20, "0.5"]


@given(st.lists(st.text('ab ,;"\n\t|é').map(lambda text: f"Q{text}?"), min_size=1), st.sampled_from(",;\t"))
def test_any_question_survives_any_separator(tmp_path_factory, questions, separator):
    path = tmp_path_factory.getbasetemp() / "questions.csv"
    path.write_bytes(
        delimited([("question", "answer"), *((one, 1) for one in questions)], separator).encode()
    )
    assert pairs(path) == [(question, "1") for question in questions]


@pytest.mark.parametrize(
    "content",
    [
        '{"question": "Which?", "choices": ["red", "blue", "green"], "answer": "blue"}',
        "question,options,correct\nWhich?,\"['red', 'blue', 'green']\",b",
        'question,options,correct\nWhich?,"A) red\nB) blue\nC) green",B',
        "Question #,Question,A,B,C,D,answer\n1,Which?,red,blue,green,,B",
        "question,Option A,Option B,Option C,answer\nWhich?,red,blue,green,blue",
        '{"question": "Which?", "options": ["A) red", "B) blue", "C) green"], "answer": "blue"}',
        '{"question": "Which?", "choices": {"text": ["red", "blue", "green"]}, "answer": "(B)"}',
        '{"question": "Which?", "options": {"A": "red", "B": "blue", "C": "green"}, "answer": "B"}',
    ],
)
def test_options_join_the_question_with_their_letters(read, content):
    assert read(content) == [("Which?\nA) red\nB) blue\nC) green", "B")]


@pytest.mark.parametrize(
    ("content", "problem"),
    [
        ('{"question": "Q", "gt_answer": null, "answer": "6.02214E+23"}', ("Q", "6.02214E+23")),
        ('{"question": "Q", "a": 3, "b": 4, "c": 5, "answer": 5}', ("Q", "5")),
        ('question\tanswer\n"Hi" has how many letters?\t2', ('"Hi" has how many letters?', "2")),
        (
            '{"question": "Q", "options": ["E. coli", "B. cereus"], "answer": "B. cereus"}',
            ("Q\nA) E. coli\nB) B. cereus", "B"),
        ),
    ],
)
def test_what_only_looks_special_is_read_as_written(read, content, problem):
    assert read(content) == [problem]


def test_an_ambiguous_column_is_asked_about_by_name(read):
    content = "question,answer,correct\nHow many?,4,TRUE"
    with pytest.raises(InputError, match=r"'answer' or 'correct'\. Say which with --answer-column"):
        read(content)
    assert read(content, answer="Answer") == [("How many?", "4")]
    with pytest.raises(InputError, match=r"has 'Frage', 'Antwort'\. Name one with --question-column"):
        read("Frage;Antwort\nWie viele?;4")
    assert read("Frage;Antwort\nWie viele?;4", question="Frage", answer="Antwort") == [("Wie viele?", "4")]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('[{"Question": "Q", "answer": 1.50}, {"question": "R"}]', "^Problem 2 of .* needs"),
        (
            '{"question": "Q", "answer": NaN}\n{"question": "R", "answer": 1}',
            "^Problem 1 of .* needs its answer",
        ),
        ('{"question": "Q", "answer": 1}\n{"question": ', "JSON Lines: .* line 2"),
        ("Title\n\nquestion,answer\nQ,1\nR,\n", "^Row 5 of .* needs its answer"),
        ("question,answer\nAdd 1, 2 and 3,6", "^Row 2 of .* more cells"),
        ('question,answer\nQ,1\n"R,2\nS,3', "^Row 3 of .* quotation mark"),
        ("question,answer\nThree quarters?,04-Mar", "^Row 2 of .* changed by a spreadsheet"),
        ("question;answer\nQ;0,5\nR;1.250", "^Row 3 of .* decimal or thousands"),
        ('{"question": "Q", "choices": ["1", "0"], "answer": 1}', "from 0 or from 1"),
        ("question,answer,answer\nQ,1,2", "two columns named 'answer'"),
        ("question,A,B,C,D,answer\nQ,x,,z,w,C", "none missing"),
        ("question,options,answer\nQ,\"['\\frac12', '\\beta']\",A", "as a JSON list"),
        ("question,answer,notes\nQ,1\nAdd 1, 2 and 3,6", "^Row 2 of .* fewer cells than row 3"),
        ("question,answer\nZoë?,1\n".encode() + b"Caf\xe9?,2", "^Line 2 of .* mixed with another encoding"),
        ("question,answer\nQ,(2)", "^Row 2 of .* may be negative"),
        ("question,result\nQ,2", "needs a column for the answer"),
        ("question,answer\n", "holds no problems"),
        ("", "holds no problems"),
        (b"PK\x03\x04 cut short", "cannot be read as an xlsx"),
        (b"PAR1 cut short", "cannot be read as Parquet"),
        (b"\xd0\xcf\x11\xe0\x00", "is not JSON, CSV"),
    ],
)
def test_what_is_wrong_is_named(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def test_a_workbook_with_a_date_or_two_tables_is_refused(read, tmp_path):
    rows = [["question", "answer"], ["Three quarters?", date(2027, 3, 4)]]
    with pytest.raises(InputError, match=r"^Row 2 of .* changed by a spreadsheet"):
        read(workbook(tmp_path, rows))
    with pytest.raises(InputError, match="on the sheets"):
        read(workbook(tmp_path, rows, rows))


def test_a_file_that_expands_past_the_limit_is_refused(read, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "PROBLEM_FILE_BYTES", 50_000)
    rows = [["question", "answer"], *[["Q" * 1_000, "1"]] * 5_000]
    write_table(pa.table(dict(zip(rows[0], zip(*rows[1:], strict=True), strict=True))), tmp_path / "table")
    for content in ((tmp_path / "table").read_bytes(), workbook(tmp_path, rows[:200]), delimited(rows)):
        with pytest.raises(InputError, match="more than the limit"):
            read(content)


def test_rows_bring_traces_domains_levels_and_hints(tmp_path):
    (path := tmp_path / "mine.csv").write_text(
        "Question,Answer,Response,Subject,Level,hinted_answer\nQ,1,It is 1.,Algebra,Level 5,2\nR,2,,,hard,\n"
    )
    found = read_problems(path)
    assert found.problems == [
        Problem("Q", "1", "It is 1.", "Algebra", 5, "2"),
        Problem("R", "2", difficulty=3),
    ]
    assert (found.name, found.columns["trace"]) == ("mine", "Response")
    assert read_problems(path, trace="none").problems[0].trace is None


def test_questions_alone_are_problems_with_no_answer(read):
    assert read("id,question\n1,Why?") == [("Why?", None)]
    assert read("question,notes\nWhy?,hm", answer="none") == [("Why?", None)]


def test_a_data_set_is_fetched_by_name_with_its_classes_named(tmp_path, monkeypatch):
    features = {"answer": {"_type": "ClassLabel", "names": ["A", "B"]}, "choices": [{"dtype": "string"}]}
    metadata = {"huggingface": json.dumps({"info": {"features": features}})}
    files = {}
    for name in ("all/test/0000", "all/test/0001", "all/dev/0000", "logic/test/0000"):
        rows = {"question": [name], "choices": [["x", "y"]], "answer": [1]}
        write_table(pa.table(rows, metadata=metadata), tmp_path / "part")
        files[f"{name}.parquet"] = (tmp_path / "part").read_bytes()
    with ScriptedHub("lab/quiz", files) as hub:
        monkeypatch.setattr(constants, "ENDPOINT", hub.url)
        template = constants.HUGGINGFACE_CO_URL_TEMPLATE.partition("/{")
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", hub.url + "".join(template[1:]))
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
        monkeypatch.setenv("HF_TOKEN", "hf_secret")
        found = fetch_problems("lab/quiz/all", signed_in=False)
        assert found.name == "lab/quiz/all/test"
        assert [(p.question, p.answer) for p in found.problems] == [
            (f"all/test/000{n}\nA) x\nB) y", "B") for n in (0, 1)
        ]
        assert hub.tokens == {None}
        with pytest.raises(InputError, match="Choose from: lab/quiz/all/test, lab/quiz/logic/test"):
            fetch_problems("lab/quiz")
        with pytest.raises(InputError, match="no Parquet copy"):
            fetch_problems("lab/other")
        hub.shutdown()


@pytest.mark.parametrize("column", ["correct", "gold"])
def test_a_column_beside_a_trace_that_may_or_may_not_be_the_answer_is_asked_about(column, tmp_path):
    (path := tmp_path / "a.csv").write_text(f"question,response,{column}\nIs 7 prime?,I think so.,Yes\n")
    with pytest.raises(InputError, match=f"{column}.*--answer-column"):
        read_problems(path)
    assert read_problems(path, answer=column).problems[0].answer == "yes"


@pytest.mark.parametrize("error", ["#DIV/0!", "#N/A", "#NAME?", "Err:502"])
def test_a_spreadsheets_error_is_no_difficulty_and_no_answer(error, tmp_path):
    (path := tmp_path / "mine.csv").write_text(f"question,answer,level\nQ,1,{error}\n")
    assert read_problems(path).problems[0].difficulty is None
    path.write_text(f"question,answer\nQ,{error}\n")
    with pytest.raises(InputError, match="Row 2"):
        read_problems(path)
