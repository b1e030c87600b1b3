import corpus_platform
from corpus_platform.recipe.project import load_project
from corpus_platform_tests.prose import bilingual, english


def test_init_keeps_the_recipes_own_files_out_of_a_source_around_it(workspace):
    workspace.write("a.jsonl", bilingual(2))
    corpus_platform.init(workspace.folder, output=workspace.recipe)
    workspace.write("recipe.labels.jsonl", "")
    workspace.write("recipe.lock", '{"format": 1}')
    assert workspace.build({"tokenizer": False}).checks == []


def test_init_makes_one_source_of_a_glob_that_the_shell_expanded(workspace):
    files = [workspace.write(f"news/{n}.jsonl", [english(n)]) for n in range(7)]
    for given, expected in (
        (files, ["news/*.jsonl"]),
        (files[1:], [f"news/{n}.jsonl" for n in range(1, 7)]),
    ):
        sources = load_project(
            corpus_platform.init(*given, output=workspace.recipe, force=True)
        ).recipe.sources
        assert [path for source in sources.values() for path in source.path] == expected
