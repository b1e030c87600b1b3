"""An OpenAI-compatible endpoint on loopback."""

import json
from contextlib import contextmanager

from corpus_platform_tests.servers import Handler, serving


class _Chat(Handler):
    def do_POST(self):
        request = self.posted()
        self.server.seen.append(request | {"path": self.path, "key": self.headers["Authorization"]})
        if isinstance(reply := self.server.answer(request), str):
            choice = {"message": {"content": reply}, "finish_reason": "stop"}
            reply = 200, json.dumps({"choices": [choice], "usage": {"total_tokens": 100}})
        self.send(reply[0], reply[1].encode())


@contextmanager
def chat_server(answer):
    """`answer(request)` gives the reply's text, or (status, body). Yields the URL and requests."""
    with serving(_Chat, answer=answer, seen=[]) as server:
        yield f"{server.url}/v1", server.seen
