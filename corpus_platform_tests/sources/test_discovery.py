from pathlib import Path

import pytest

from corpus_platform import CorpusError
from corpus_platform.sources.discovery import InputFile, find_files, group_files
from corpus_platform.sources.remote import RemoteFile


def names(workspace, *patterns):
    return [file.name for file in find_files("news", list(patterns), workspace.folder)]


@pytest.mark.parametrize(
    ("pattern", "cause"), [("gone.jsonl", "no such file"), ("data/*.gz", "matches no data file")]
)
def test_a_path_that_finds_nothing_is_an_error(workspace, pattern, cause):
    workspace.write("data/a.jsonl", [])
    with pytest.raises(CorpusError, match=f"Source `news`: .*{cause}"):
        names(workspace, "data", pattern)


def test_a_path_that_cannot_be_looked_at_is_not_called_missing(workspace):
    (workspace.folder / "loop").symlink_to("loop")
    workspace.configure(sources={"news": {"path": "loop/a.jsonl"}})
    assert "a.jsonl: Too many levels of symbolic" in workspace.run("build", "recipe.yaml").stderr


def test_a_folder_gives_its_data_files_once(workspace):
    for name in ("b.jsonl", "sub/A.JSONL.GZ", ".hidden.jsonl", "_SUCCESS", "[1].parquet"):
        workspace.write(f"data/{name}", [])
    assert names(workspace, "data", "data/*.jsonl", "data/[1].parquet") == [
        "[1].parquet",
        "b.jsonl",
        "sub/A.JSONL.GZ",
    ]


def test_files_of_one_name_under_two_paths_are_both_read(workspace):
    workspace.write("x/a.jsonl", [])
    workspace.write("y/a.jsonl", [])
    assert names(workspace, "x", "y") == ["a.jsonl", "y/a.jsonl"]


def test_a_new_small_file_changes_one_group():
    files = [InputFile(f"{number}.jsonl", "", 200_000) for number in range(2001)]
    before, after = group_files(files[:-1]), group_files(files)
    assert 10 < len(before) < 40
    assert sum(map(len, after.values())) == 2001
    assert sum(after.get(name) != members for name, members in before.items()) == 1


def test_a_group_holds_fewer_files_where_each_costs_a_request():
    def groups(path):
        return group_files([InputFile(f"{number}.txt", path, 100) for number in range(20_000)])

    assert len(groups("local")) == 1
    assert max(map(len, groups(RemoteFile("https://example.com/a", 100, "")).values())) < 3500


@pytest.mark.parametrize("folder", ["", "../work", "/"])
@pytest.mark.parametrize("pattern", ["data", "./data/", "data/**/*.txt", "data/../data"])
def test_a_name_does_not_depend_on_how_its_folder_is_spelled(
    workspace, monkeypatch, folder, pattern
):
    monkeypatch.chdir(home := workspace.write("work/data/sub/文.txt", "text").parents[2])
    found = find_files("news", [f"{home}/{pattern}" if folder == "/" else pattern], Path(folder))
    assert [(file.name, Path(file.path).read_text()) for file in found] == [("sub/文.txt", "text")]


def test_a_readme_is_a_document_only_among_documents(workspace):
    for name in ("set/README.md", "set/a.jsonl", "notes/README.md", "notes/b.md"):
        workspace.write(name, "text")
    assert names(workspace, "set") == ["a.jsonl"]
    assert names(workspace, "notes") == ["README.md", "b.md"]


def test_files_of_no_known_format_are_reported_until_excluded_or_given_one(workspace):
    workspace.write("data/a.txt", "Some words that make up a text, and go on for long enough.")
    workspace.write("data/src/b.py", "print('more words')")
    workspace.configure(rules=False)
    assert "not read (1, such as src/b.py)" in workspace.build().checks[0]["message"]
    assert not workspace.build({"sources.data.exclude": "src"}).checks
    assert workspace.build({"sources.data.format": "text"}).report["funnel"]["documents_in"] == 2


def test_a_folder_of_pdfs_gets_advice_and_a_name_may_start_with_a_tilde(workspace):
    workspace.write("papers/a.PDF", b"%PDF-1.7")
    with pytest.raises(CorpusError, match=r"Of a\.PDF: it is a PDF\. Extract its text"):
        find_files("data", ["papers"], workspace.folder)
    path = workspace.write("~draft.txt", "text")
    assert [file.path for file in find_files("data", ["~draft.txt"], workspace.folder)] == [
        str(path)
    ]


def test_links_that_lead_in_circles_are_walked_once(workspace):
    folder = workspace.write("data/a.jsonl", []).parent
    for name in ("here", "there"):
        (folder / name).symlink_to(folder)
    assert names(workspace, "data") == ["a.jsonl"]
