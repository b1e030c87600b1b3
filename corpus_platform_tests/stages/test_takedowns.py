import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st

from corpus_platform.filtering.urls import canonical_url
from corpus_platform.stages.lists import Listed
from corpus_platform.stages.takedowns import _Entries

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
