import os
import re
from pathlib import Path

import pytest
from lxml import etree

from qe_spark.errors import QeError
from qe_spark.formats.xliff_writer import ITS

# Debian's php-symfony-translation has the OASIS core schemas.
SCHEMAS = Path(
    os.environ.get("XLIFF_SCHEMAS", "/usr/share/php/Symfony/Component/Translation/Resources/schemas")
)
# The strict schema of XLIFF 1.2 wants every foreign attribute declared.
ITS_ATTRIBUTES = f"""<schema xmlns="http://www.w3.org/2001/XMLSchema" targetNamespace="{ITS}">
<attribute name="version" type="decimal"/><attribute name="locQualityIssueType" type="NCName"/>
<attribute name="annotatorsRef"/><attribute name="locQualityIssueSeverity"><simpleType>
<restriction base="decimal"><minInclusive value="0"/><maxInclusive value="100"/></restriction>
</simpleType></attribute></schema>"""
TEXTS = '<source>x</source><target>😀 Ein <{0} id="1">gro</{0}>ßer<{1} id="2"/>Hund<!--c-->.</target>'
UNITS = {
    "1.2": f'<trans-unit id="1">{TEXTS.format("g", "x")}</trans-unit>',
    "2.0": f'<unit id="1"><segment>{TEXTS.format("pc", "ph")}</segment></unit>',
}


def marks(path):
    found = etree.parse(path).xpath("//*[@its:locQualityIssueType]", namespaces={"its": ITS})
    return [(etree.QName(m).localname, m.text, m.get(f"{{{ITS}}}locQualityIssueType")) for m in found]


def unmarked(path):
    """The document in canonical form, without our marks."""
    tree = etree.parse(path)
    for mark in tree.xpath("//*[@*[contains(., 'qe-spark')]]"):
        mark.tag = "ours"
    etree.strip_tags(tree, "ours")
    tree.getroot().attrib.pop(f"{{{ITS}}}version", None)
    return etree.canonicalize(tree, with_comments=True)


def every_word(corpus):
    return {word for mt in corpus.read()["mt"].to_pylist() for word in re.findall(r"\w+|\S", mt or "")}


@pytest.fixture
def real_jobs(shared):
    return [path for path in sorted(shared.glob("formats/*.*xl*f")) if "complex" not in path.name]


@pytest.mark.parametrize(
    ("version", "across_a_code"),
    [
        ("1.2", [("mrk", "gro", "mistranslation"), ("mrk", "ßer", "mistranslation")]),
        ("2.0", [("sm", None, "mistranslation")]),
    ],
)
def test_marks_land_on_their_words_and_gaps(xliff, corpus, write, rows, version, across_a_code):
    path = xliff(UNITS[version], version=version)
    marked = write(corpus(path), "out.xlf", bad={"großer", "Hund"}, lacking={"Ein", "."})
    gap = ("mrk", None, "omission")
    assert marks(marked) == [gap, *across_a_code, ("mrk", "Hund", "mistranslation"), gap]
    assert b'its:locQualityIssueSeverity="80">Hund</mrk>' in marked.read_bytes()
    assert unmarked(marked) == unmarked(path)
    assert rows(marked) == rows(path) == [("x", "😀 Ein großer Hund.")]
    assert marks(write(corpus(marked), "again.xlf", bad={"Ein"})) == [("mrk", "Ein", "mistranslation")]


def test_real_jobs_keep_their_text_codes_and_encoding(real_jobs, corpus, write, rows):
    assert len(real_jobs) == 10
    for path in real_jobs:
        read = corpus(path)
        marked = write(read, path.name, bad=every_word(read), lacking=every_word(read) | {""})
        assert unmarked(marked) == unmarked(path)
        assert rows(marked, "id source mt") == rows(path, "id source mt")
        assert bool(marks(marked)) == (path.name != "matecat_pcec.xlf")
        assert etree.parse(marked).docinfo.encoding.lower() == etree.parse(path).docinfo.encoding.lower()
        assert marked.read_bytes()[:3] == path.read_bytes()[:3]


@pytest.mark.skipif(not SCHEMAS.is_dir(), reason="needs the OASIS schemas: set XLIFF_SCHEMAS")
def test_a_valid_job_stays_valid(real_jobs, xliff, save, corpus, write):
    def schema(name):
        text = (SCHEMAS / name).read_text()
        local = f'schemaLocation="{SCHEMAS / "xml.xsd"}"/><import xmlns="http://www.w3.org/2001/XMLSchema" '
        local += f'namespace="{ITS}" schemaLocation="{save("its.xsd", ITS_ATTRIBUTES)}"'
        return etree.XMLSchema(
            etree.fromstring(re.sub(r'schemaLocation="[^"]*/xml.xsd"', local, text).encode())
        )

    schemas = {"1.2": schema("xliff-core-1.2-strict.xsd"), "2.0": schema("xliff-core-2.0.xsd")}
    checked = 0
    for path in [*real_jobs, *(xliff(units, f"{v}.xlf", version=v) for v, units in UNITS.items())]:
        tree, read = etree.parse(path), corpus(path)
        if (valid := schemas[tree.getroot().get("version")]).validate(tree):
            words = every_word(read)
            valid.assertValid(etree.parse(write(read, f"out-{path.name}", bad=words, lacking=words | {""})))
            checked += 1
    assert checked >= 5


def test_a_folder_of_jobs_comes_back_as_a_folder_with_locked_segments_untouched(
    xliff, tmp_path, corpus, write
):
    xliff("", "jobs/a.xlf")
    xliff(UNITS["1.2"].replace('id="1"', 'id="1" translate="no"', 1), "jobs/b.sdlxliff")
    xliff(UNITS["2.0"], "jobs/sub/c.xlf", version="2.0")
    folder = write(corpus(tmp_path / "jobs"), "out.xlf", bad={"Hund"})
    assert [len(marks(folder / name)) for name in ("a.xlf", "b.sdlxliff", "sub/c.xlf")] == [0, 0, 1]


def test_marks_need_the_file_that_was_scored(xliff, save, corpus, write):
    with pytest.raises(QeError, match="in.csv is not XLIFF"):
        write(corpus(save("in.csv", "source,mt\na,b\n")), "out.xlf", bad={"b"})
    read = corpus(xliff(UNITS["1.2"]))
    xliff(UNITS["1.2"].replace("Ein", "Kein"))
    with pytest.raises(QeError, match="segment 1 is not the MT that has the marks"):
        write(read, "out.xlf", bad={"Hund"})
