"""The main text of a web page."""

from corpus_platform.sources.html.outline import TooDeepError
from corpus_platform.sources.html.page import Page, main_text

__all__ = ["Page", "TooDeepError", "main_text"]
