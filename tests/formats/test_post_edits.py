import pytest

from qe_spark.errors import InputError


def unit(name, source, target, flags='origin="nmt"'):
    return (
        f'<trans-unit id="{name}"><source>{source}</source>'
        f'<seg-source><mrk mtype="seg" mid="1">{source}</mrk></seg-source>'
        f'<target><mrk mtype="seg" mid="1">{target}</mrk></target>'
        f'<sdl:seg-defs><sdl:seg id="1" {flags}/></sdl:seg-defs></trans-unit>\n'
    )


def test_jobs_are_joined_by_file_and_id(xliff, tmp_path, corpus, rows):
    before = [unit("a", "A", "mt a"), unit("b", "B", "mt b"), unit("c", "C", "c", 'origin="tm"')]
    before += [unit("d", "D", "d"), unit("e", "E", "e"), unit("f", "F", "f"), unit("g", "G", "g")]
    after = [unit("b", "B", "pe b", 'origin="interactive"'), unit("a", "A", "mt a", 'conf="Translated"')]
    after += [unit("c", "C", "c"), unit("d", "D", "d", 'locked="true"'), unit("e", "E and F", "e")]
    xliff("".join(before), "before/one.sdlxliff")
    xliff("".join(after) + unit("g", "G", "g", 'conf="Draft"'), "after/one.sdlxliff")
    xliff(unit("a", "A", "other mt"), "before/sub/one.sdlxliff")
    xliff(unit("a", "A", "other pe"), "after/sub/one.xlf")
    options = {"purpose": "train", "post_edits": str(tmp_path / "after")}
    assert rows(tmp_path / "before", "file mt post_edit", **options) == [
        ("one.sdlxliff", "mt a", "mt a"),
        ("one.sdlxliff", "mt b", "pe b"),
        ("sub/one.sdlxliff", "other mt", "other pe"),
    ]
    read = corpus(tmp_path / "before", **options)
    assert read.left_out == {"locked": 1, "TM match": 1, "no post-edit": 2, "not reviewed": 1}
    xliff(unit("a", "A", "changed"), "after/sub/one.xlf")
    assert corpus(tmp_path / "before", **options).digest != read.digest
    xliff(unit("a", "A", "a"), "before/two.xlf")
    with pytest.raises(InputError, match="there is no post-edited two.xlf"):
        corpus(tmp_path / "before", **options)


def test_two_tables_are_joined_whatever_their_names(save, rows):
    before = save("mt.jsonl", '{"id": 1, "source": "A", "mt": "a"}\n{"id": 2, "source": "B", "mt": "b"}\n')
    after = save("final.csv", "id,source,target\n2,B,fixed\n")
    assert rows(before, "mt post_edit", "train", post_edits=str(after)) == [("b", "fixed")]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("id,source,mt\n1,A,a\n1,A,b\n", "after.csv:3: the id '1' is also on line 2"),
        ("source,mt\nA,a\n", "no id"),
    ],
)
def test_ambiguous_ids_are_refused(save, rows, content, message):
    with pytest.raises(InputError, match=message):
        rows(
            save("before.csv", "id,source,mt\n1,A,a\n"),
            purpose="train",
            post_edits=str(save("after.csv", content)),
        )
