import re
import struct
from html import unescape

import pytest

from tests.running import drain
from tests.shared_site import publish, view_of

pytestmark = pytest.mark.both_databases


def test_a_permalink_shows_the_same_after_more_rollouts_and_knows_of_them(api, planted, runner):
    link = api.post("/permalinks", json=view_of(planted, s=2, view="tree")).json()
    assert re.fullmatch(r"http://127.0.0.1:8000/s/\w{10}", link["url"])
    assert api.post("/permalinks", json=view_of(planted, view="tree", s="2")).json() == link

    def shown():
        paths = ("", "/sentences/1/alternatives", "/export")
        return [api.get(f"/traces/{planted}{path}?revision=1").content for path in paths]

    before, page = shown(), api.get(link["url"]).text
    api.post(f"/traces/{planted}/jobs", json={"methods": ["resampling"], "rollouts": 90})
    drain(runner)
    assert shown() == before
    assert (
        api.get(link["url"]).text
        == page.replace('"revision":1,"visibility"', '"revision":2,"visibility"')
        != page
    )


def test_a_permalink_unfurls_with_its_title_finding_and_chart(api, planted):
    page = api.get(api.post("/permalinks", json=view_of(planted, reward="same")).json()["url"]).text
    tags = dict(re.findall(r'property="og:([\w:]+)" content="([^"]*)"', page))
    assert tags["title"] == "What is 2 + 2?"
    assert tags["description"].startswith("Sentence 1 is the anchor")
    assert struct.unpack(">II", api.get(unescape(tags["image"])).content[16:24]) == (1200, 630)


def test_a_revision_that_does_not_exist_cannot_be_pinned(api, planted):
    assert api.post("/permalinks", json=view_of(planted, revision=2)).status_code == 404


def test_only_embeds_may_be_framed(api, planted):
    def policy(path):
        return api.get(f"http://127.0.0.1:8000{path}/traces/{planted}").headers["content-security-policy"]

    assert policy("") == policy("/embed") + "; frame-ancestors 'none'"


def test_a_published_version_never_changes(api, planted):
    case_id = publish(api, view_of(planted))
    first = api.get(f"/cases/{case_id}").json()["story"]
    api.put(f"/cases/{case_id}/draft", json={"base": first, "story": first | {"title": "Better"}})
    assert api.get(f"/cases/{case_id}").json()["story"] == first
    assert [api.post(f"/cases/{case_id}/versions").json()["version"] for _ in range(2)] == [2, 2]
    assert api.get(f"/cases/{case_id}?version=1").json()["story"] == first
    assert [[entry["title"] for entry in api.get(f"/cases?q={q}").json()] for q in ("bett", "story")] == [
        ["Better"],
        [],
    ]
    fork = api.post(f"/cases/{case_id}/forks?version=1").json()
    assert (fork["story"], fork["origin"]) == (first, {"id": case_id, "version": 1, "title": "A story"})


def test_an_empty_story_is_not_published(api):
    case_id = api.post("/cases", json={"title": "T"}).json()["id"]
    assert "needs a view" in api.post(f"/cases/{case_id}/versions").text


def test_deleting_a_cited_trace_says_so_first_and_leaves_the_story(api, planted):
    case_id = publish(api, view_of(planted))
    api.post("/permalinks", json=view_of(planted))
    warning = api.delete(f"/traces/{planted}")
    assert warning.status_code == 409
    assert "the case study “A story” and 1 permalink" in warning.json()["detail"]
    assert api.get(f"/traces/{planted}").is_success

    assert api.delete(f"/traces/{planted}?force=true").status_code == 204
    assert api.get("/traces").json() == api.get("/jobs").json() == []
    assert len(api.get(f"/cases/{case_id}").json()["withheld"]) == 1
    draft = api.get(f"/cases/{case_id}/draft").json()["story"]
    assert api.put(
        f"/cases/{case_id}/draft", json={"base": draft, "story": draft | {"title": "Still"}}
    ).is_success


def test_a_step_whose_revision_is_gone_is_withheld_in_exports_and_forks_too(api, planted):
    case_id = publish(api, view_of(planted))
    api.put(f"/traces/{planted}/sentences/0/tag", json={"tag": "unknown"})
    second = api.get(f"/traces/{planted}/export").content
    api.delete(f"/traces/{planted}?force=true")
    assert planted in api.post("/imports", content=second).text
    assert len(api.post(f"/cases/{case_id}/forks").json()["withheld"]) == 1
    assert api.get(f"/cases/{case_id}/export").is_success
