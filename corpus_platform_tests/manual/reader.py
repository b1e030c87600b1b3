"""Someone who follows a page from top to bottom, in a folder with the files that it names."""

import os
import subprocess
import sys
from pathlib import Path

import yaml

import corpus_platform
from corpus_platform.recipe.document import read_document
from corpus_platform.recipe.project import load_project
from corpus_platform_tests.prose import bilingual, chinese, english
from corpus_platform_tests.spam import chinese_spam, english_spam
from corpus_platform_tests.workspace import SMALL_TOKENIZER

# These serve until they are stopped. The tests marked `dagster` and `browser` drive them.
_WITHOUT_SERVERS = """
corpus() {
  if [[ $1 == ui || ($1 == review && $* != *--summary*) ]]; then return; fi
  command corpus "$@"
}
"""


def furnish(workspace):
    def articles(name, count=30):
        texts = (write(f"{name}{n}") for n in range(count // 2) for write in (english, chinese))
        return [
            {"text": text, "date": f"{2024 + n // 2 % 2}-07-01"} for n, text in enumerate(texts)
        ]

    def questions(name):
        return [{"question": english(f"{name}{n}", 1), "answer": "yes"} for n in range(3)]

    def function(n):
        return "".join(f"def f{n}_{k}(x):\n    return x * {n * k} + {k}\n" for k in range(12))

    labelled = [{"text": text, "label": "good"} for text in bilingual(24)] + [
        {"text": write(n), "label": "bad"}
        for write in (english_spam, chinese_spam)
        for n in range(12)
    ]
    books = [english("book", 120), chinese("book", 120)]
    menu = {"text": "Home | Menu", "url": "https://example.com/menu"}
    files = {
        "data/wiki/a.jsonl": [*articles("wiki"), *books],
        "data/news/a.jsonl": articles("news"),
        "data/code/a.jsonl": [function(n) for n in range(12)],
        "data/crawl/a.jsonl": [*articles("crawl"), menu],
        "data/sayings.dat": "\n---\n".join(bilingual(4, start=100)),
        "poems/a.txt": "春水绕过了村口的石桥。",
        "labelled/a.jsonl": labelled,
        "evals/gsm8k/test.jsonl": questions("gsm8k"),
        "evals/cmmlu/a.jsonl": questions("cmmlu"),
        "evals/mmlu/a.jsonl": questions("mmlu"),
        "evals/new.jsonl": questions("new"),
        "quiz.csv": f"stem,one,two,three\n{english('quiz', 1)},a,b,c\n",
        "lists/domains.txt": "spam.example\n",
        "lists/zh.txt": "赌场\n",
        "lists/en.txt": "jackpot\n",
        "takedown.txt": "https://example.com/menu\n",
    }
    for name, content in files.items():
        workspace.write(name, content)
    domains = {"wiki": "encyclopedia", "news": "news", "code": "code", "crawl": "web"}
    workspace.configure(
        sources={
            name: {"path": f"data/{name}", "domain": domain, "license": "CC0-1.0"}
            for name, domain in domains.items()
        },
        tokenizer=SMALL_TOKENIZER,
        pack={"seq_len": 128},
    )
    # So that there is a previous release.
    workspace.build({"rules.chars.min": 140})
    workspace.build()


class Reader:
    def __init__(self, folder):
        self.folder, self.printed = folder, ""

    def follow(self, block):
        if block.file:
            (self.folder / block.file).write_text(block.text)
        elif block.language == "yaml":
            self.build(self.recipe_with(block.text))
        elif block.language == "python":
            self._run([sys.executable, "-c", block.text])
        elif block.language == "sh":
            script = f"{_WITHOUT_SERVERS}{block.text}\necho; pwd"
            self.printed, folder = self._run(["bash", "-euc", script]).rstrip().rsplit("\n", 1)
            self.folder = Path(folder)
        elif block.note == "<!-- printed -->":
            for line in block.text.splitlines():
                assert " ".join(line.split()) in " ".join(self.printed.split()), self.printed

    def recipe_with(self, lines):
        """Each section replaces the recipe's, but sources add to those that it has."""
        recipe = read_document(self.folder / "recipe.yaml").values
        (path := self.folder / ".section.yaml").write_text(lines)
        given = read_document(path).values
        sources = dict(recipe["sources"])
        for name, source in given.get("sources", {}).items():
            has_path = isinstance(source, str) or "path" in source or name not in sources
            sources[name] = source if has_path else sources[name] | source
        return recipe | given | {"sources": sources}

    def build(self, recipe, name="recipe.yaml"):
        corpus_platform.build(self._save(recipe, name), workers=1)

    def check(self, recipe):
        load_project(self._save(recipe, "checked.yaml"))

    def _save(self, recipe, name):
        (path := self.folder / name).write_text(yaml.safe_dump(recipe, sort_keys=False))
        return path

    def _run(self, command):
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        done = subprocess.run(
            command,
            cwd=self.folder,
            env=os.environ | {"PATH": path},
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, f"{command[-1]}\n{done.stderr[-2000:]}"
        return done.stdout
