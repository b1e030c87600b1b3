import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st

from corpus_platform.filtering.urls import canonical_url
from corpus_platform.stages.lists import Listed
from corpus_platform.stages.takedowns import _Entries
from corpus_platform_tests.prose import english
from corpus_platform_tests.workspace import ran, released_documents

STARTS = st.sampled_from(["https://a.org", "http://www.A.org", "https://a.org:443", "a.org"])
PARTS = st.sampled_from(
    ["/", "/p", "%70", "/中", "?q=1", "?utm_x=1", "#top", "#/p", "%3F", "\u3000"]
)
URLS = st.builds(lambda start, parts: start + "".join(parts), STARTS, st.lists(PARTS, max_size=3))


@given(st.lists(URLS, max_size=5), st.lists(URLS | st.none(), min_size=20))
def test_every_url_that_an_entry_names_is_made_canonical(listed, urls):
    entries = _Entries(Listed(tuple(listed), ()))
    found = entries.pages_among(pa.array(urls, pa.string())).to_pylist()
    for url, page in zip(urls, found, strict=True):
        if url and canonical_url(url) in entries.pages.entries:
            assert page == canonical_url(url)


def test_a_takedown_removes_documents_with_their_copies_and_measures_nothing(workspace):
    texts = [english(0, 12), english(0, 12) + " More.", english(1), english(2), english(3)]
    records = [{"id": n, "text": t, "url": f"https://example.com/{n}"} for n, t in enumerate(texts)]
    rows = workspace.curate(records)
    assert [row["kept"] for row in rows[:2]].count(True) == 1
    entries = ["# by request", "http://www.example.com/1/", rows[2]["id"], "data:3", "unknown"]
    workspace.write("takedown.txt", "\r\n".join(entries).encode("utf-8-sig"))
    workspace.configure(takedown="takedown.txt")
    release = workspace.build()
    assert ran(release).keys().isdisjoint({"raw", "cleaned", "signals", "filtered"})
    assert [row["drop_reason"] for row in workspace.ledger()] == ["takedown"] * 4 + [None]
    assert [document["text"] for document in released_documents(release)] == texts[4:]
    (finding,) = (f for f in release.report["checks"] if f["check"] == "takedown_unmatched")
    assert "1 of 4 takedown entries match no document (entry 4)" in finding["message"]
