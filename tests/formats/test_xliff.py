import pytest

from qe_spark.errors import InputError

# Segments with words on both sides, as the collection's own list counts them.
PAIRS = {
    "okapi_ImportTest2A.tmx": 7,
    "okapi_Paragraph_TM.tmx": 7,
    "okapi_RB-12-Test02.xlf": 7,
    "okapi_segmented.xlf": 3,
    "okapi_Manual-12-AltTrans.xlf": 2,
    "matecat_file-with-not-empty-target-tag-with-some-mrk-with-alt-trans.xliff": 1,
    "oasis_everything-core.xlf": 2,
    "okapi_mt-confidence.xlf": 1,
    "matecat_pcec.xlf": 0,
    "okapi_test.txt_en-US_fr-FR.sdlxliff": 5,
    "okapi_test1.docx.sdlxliff": 6,
    "okapi_sampe_sch.xliff": 1,
    "okapi_AllCasesTest.po": 10,
    "okapi_plurals-2.po": 3,
    # Five concepts, one of them with two English terms.
    "okapi_ibm_tbx.tbx": 6,
}


def unit(name, target, inside="", attributes="", state=""):
    texts = f"<source>source {name}</source><target {state}>{target}</target>"
    return f'<trans-unit id="{name}" {attributes}>{texts}{inside}</trans-unit>\n'


@pytest.mark.parametrize(("name", "count"), PAIRS.items())
def test_files_from_real_tools_give_their_pairs(shared, rows, name, count):
    assert sum(map(all, rows(shared / "formats" / name, purpose="convert"))) == count


def test_real_files_that_need_an_answer_or_a_repair(shared, rows):
    three_locales = shared / "formats/okapi_ImportTest2C.tmx"
    with pytest.raises(InputError, match="en-gb, en-us, fr"):
        rows(three_locales)
    assert rows(three_locales, target_lang="fr") == [("Click  to start.", "Cliquez  pour commencer.")]
    with pytest.raises(InputError, match="structure.xliff:91: not well-formed XML: Namespace prefix iws"):
        rows(shared / "formats/matecat_file-with-complex-structure.xliff")


def test_trados_keeps_origin_and_lock_for_each_segment(shared, rows):
    found = rows(shared / "formats/okapi_test.txt_en-US_fr-FR.sdlxliff", "origin locked")
    assert found == [(None, False), ("mt", False), ("tm", False), ("tm", True), ("tm", False)]


def test_segments_are_matched_by_id_unless_the_target_has_none(xliff, rows):
    marks = '<mrk mtype="seg" mid="1">A.</mrk> <mrk mtype="seg" mid="2">B.</mrk>'
    source = f"<source>A. B.</source><seg-source>{marks}</seg-source>"
    targets = ['<mrk mtype="seg" mid="2">b.</mrk> <mrk mtype="seg" mid="1">a.</mrk>', "a. b.", ""]
    path = xliff(
        "".join(
            f'<trans-unit id="{n}">{source}<target>{t}</target></trans-unit>' for n, t in enumerate(targets)
        )
    )
    assert rows(path, "id source mt _status") == [
        ("0:1", "A.", "a.", None),
        ("0:2", "B.", "b.", None),
        ("1", "A. B.", "a. b.", None),
        ("2:1", "A.", None, "not translated"),
        ("2:2", "B.", None, "not translated"),
    ]


def test_training_takes_the_raw_mt_that_a_job_keeps(xliff, corpus, rows, write):
    phrase = '<alt-trans origin="machine-trans"><target>raw</target></alt-trans>'
    memoq = '<mq:insertedmatch matchtype="1"><source>x</source><target>raw 2</target></mq:insertedmatch>'
    path = xliff(
        unit(1, "fixed", '<alt-trans origin="memsource-tm"><target>fuzzy</target></alt-trans>' + phrase)
        + unit(2, "fixed 2", memoq, 'mq:percent="70"')
        + unit(3, "fixed", phrase, 'mq:locked="locked"')
        + f'<group translate="no">{unit(4, "fixed", phrase)}</group>'
        + unit(5, "fixed", phrase, state='state-qualifier="exact-match"')
        + unit(6, "typed")
        + unit(7, "")
        + unit(8, "raw", phrase, state='state="new"')
    )
    assert rows(path, "mt raw_mt", "convert")[0] == ("fixed", "raw")
    for location in (
        path,
        *(write(corpus(path, "convert"), name) for name in ("out.jsonl", "out.csv", "out.xlsx")),
    ):
        assert rows(location, "id mt post_edit", "train") == [
            ("1", "raw", "fixed"),
            ("2", "raw 2", "fixed 2"),
        ]
        left_out = corpus(location, "train").left_out
        assert (left_out.pop("locked"), left_out.pop("TM match"), left_out.pop("not reviewed")) == (2, 1, 1)
        assert sum(left_out.values()) == 2


def test_version_2_keeps_raw_mt_in_matches(xliff, rows):
    def match(reference, kind, source, target):
        texts = f"<source>{source}</source><target>{target}</target>"
        return f'<mtc:match ref="{reference}" type="{kind}">{texts}</mtc:match>'

    matches = (
        match("#b", "tm", "B", "memory")
        + match("#m", "mt", "A", "part")
        + match("#/f=f/u=u/b", "mt", "B", "raw")
    )
    first = '<segment id="a"><source><mrk id="m">A</mrk> too</source><target>a</target></segment>'
    second = '<segment id="b"><source>B</source><target>b</target></segment>'
    path = xliff(f'<unit id="u"><mtc:matches>{matches}</mtc:matches>{first}{second}</unit>', version="2.0")
    assert rows(path, "id mt post_edit", "train") == [("u:b", "raw", "b")]


def test_a_job_without_raw_mt_says_how_to_train_on_it(xliff, corpus):
    with pytest.raises(InputError, match=r"no usable segments \(no post-edit: 1\).*--post-edits"):
        corpus(xliff(unit(1, "fixed")), "train")


def test_jobs_into_several_languages_need_a_choice(xliff, tmp_path, corpus, rows):
    xliff(unit(1, "Hund"), "jobs/de.xlf"), xliff(unit(1, "chien"), "jobs/fr.xlf", target="fr")
    with pytest.raises(InputError, match="choose one of de, fr with --target-lang"):
        corpus(tmp_path / "jobs")
    assert rows(tmp_path / "jobs", "file _status", target_lang="de") == [
        ("de.xlf", None),
        ("fr.xlf", "in another language"),
    ]
    assert corpus(tmp_path / "jobs", "parallel", target_lang="fr").left_out == {"in another language": 1}
