import pytest

from corpus_platform.core.llm import Chat, Endpoint, EndpointError, Reply
from corpus_platform_tests.chat_server import chat_server


def test_a_rate_limit_is_retried_and_openais_key_goes_nowhere_else(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "made-up")
    replies = iter([(429, "slow down"), "你好"])
    with chat_server(lambda _: next(replies)) as (url, seen):
        reply = Chat(Endpoint(url=url, model="m")).ask("hi", max_tokens=5)
    assert reply == Reply("你好", 100, cut_short=False)
    assert [(r["path"], r["key"], r["max_tokens"]) for r in seen] == [
        ("/v1/chat/completions", None, 5)
    ] * 2


@pytest.mark.parametrize(
    ("reply", "cause"),
    [((401, "bad key made-up"), r"401.*key_env.*\[key\]"), ((200, "<html>"), "as a chat API")],
)
def test_a_refusal_names_the_cause_and_hides_the_key(monkeypatch, reply, cause):
    monkeypatch.setenv("MY_KEY", "made-up")
    with chat_server(lambda _: reply) as (url, seen), pytest.raises(EndpointError, match=cause):
        Chat(Endpoint(url=url, model="m", key_env="MY_KEY")).ask("hi")
    assert [request["key"] for request in seen] == ["Bearer made-up"]
