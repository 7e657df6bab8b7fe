import pytest

from app.importing import import_path
from app.store import library
from tests.sources import ROLLOUTS, WEBSITE, rollout_files, website_files, write_folder

pytestmark = pytest.mark.both_databases


@pytest.fixture
def browse(client, database, tmp_path):
    flat = website_files(WEBSITE.replace("_7", "_8"), "Zoë's 66666₁₆ café, 数字?")
    flat[f"{WEBSITE.replace('_7', '_8')}/chunks_resampled.json"] = {}
    wrong = rollout_files(ROLLOUTS.replace("_7", "_9"), "A third problem")
    wrong[f"{ROLLOUTS.replace('_7', '_9')}/problem.json"]["gt_answer"] = "5"
    list(
        import_path(
            database, write_folder(tmp_path / "all", website_files() | rollout_files() | flat | wrong)
        )
    )
    return lambda **query: client.get("/api/v1/library", params=query).json()


def titles(page):
    return sorted(card["title"][:4] for card in page["cards"])


def test_the_traces_of_one_problem_share_a_card(browse):
    [card] = browse(q="what")["cards"]
    assert [trace["anchor"]["sentence"] for trace in card["traces"]] == [1, 1]
    assert [round(value, 1) if value else value for value in card["traces"][1]["sparkline"]] == [
        0.2,
        0.2,
        0.9,
        0.9,
        None,
    ]


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ({"q": "CAFE zoe"}, ["Zoë'"]),
        ({"q": "66666"}, ["Zoë'"]),
        ({"q": "problem 8"}, ["Zoë'"]),
        ({"q": "2.4"}, []),
        ({"q": "*"}, []),
        ({"q": "字"}, ["Zoë'"]),
        ({"q": "thi carr"}, ["A th"]),
        ({"q": "third café"}, []),
        ({"q": "%' OR 1 --"}, []),
        ({"anchor": "false"}, ["Zoë'"]),
        ({"outcome": "incorrect", "anchor": ""}, ["A th"]),
        ({"model": "deepseek-ai/DeepSeek-R1-Distill-Qwen-14B", "anchor": "true"}, ["What"]),
    ],
)
def test_search_and_filters(query, expected, browse):
    assert titles(browse(**query)) == expected


def test_a_search_shows_the_sentence_that_matched(browse):
    assert browse(q="carry that")["cards"][0]["traces"][0]["match"] == {
        "sentence": 2,
        "text": "Now I carry that out.",
    }


def test_pages_hold_each_problem_once_in_order(browse, monkeypatch):
    monkeypatch.setattr(library, "PROBLEMS_PER_PAGE", 2)
    pages = [browse(sort="title", page=page) for page in (1, 2, 3)]
    assert [titles(page) for page in pages] == [["A th", "What"], ["Zoë'"], []]
    assert (pages[0]["pages"], pages[0]["problems"], pages[0]["traces"]) == (2, 3, 4)
    assert titles(browse(sort="strongest", page=2)) == ["Zoë'"]
