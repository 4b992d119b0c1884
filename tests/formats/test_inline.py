import pytest
from lxml import etree

from qe_spark.formats.inline import Codes, Flattened


@pytest.mark.parametrize(
    ("markup", "text"),
    [
        ('<bpt i="1">&lt;b></bpt>H<ept i="1">&lt;/b></ept>ello', "Hello"),
        ('un<g id="1">believ</g>able <hi>c<mrk>a</mrk></hi>t', "unbelievable cat"),
        ('one<x id="1"/>two<ph>&lt;br/></ph>three', "one two three"),
        ("End.<ph>\\n</ph><ph>\\t</ph>Start", "End. Start"),
        ('(<x id="1"/>note<x id="2"/>), a<x id="3"/>.', "(note), a."),
        ("one<ept>&lt;/li></ept><bpt>&lt;li></bpt>two", "one two"),
        ("Silben<ph>&amp;shy;</ph>trennung H<ut>&lt;sub></ut>2<ut>&lt;/sub></ut>O", "Silbentrennung H2O"),
        ('Silben<x id="soft"/>trennung', "Silbentrennung"),
        ('<pc dataRefStart="cell">a</pc><pc dataRefStart="cell">b</pc><sc/>c<ec/>', "a bc"),
        ('a <ph>&lt;img alt="<sub>hidden</sub>"></ph>b', "a b"),
        ('a<!-- note -->b<?tool x?>c<![CDATA[<&>]]><cp hex="0001"/>', "abc<&>\x01"),
        ('<mrk mtype="x-sdl-deleted">old</mrk><mrk mtype="x-sdl-added">new</mrk>', "new"),
    ],
)
def test_codes_neither_join_nor_split_words(markup, text):
    flat = Flattened(
        etree.fromstring(f"<seg>{markup}</seg>"), Codes({"soft": "<softbreakhyphen/>", "cell": "<td>"})
    )
    assert flat.text == text
    for start, length, node, in_tail, offset in flat.runs:
        assert (node.tail if in_tail else node.text)[offset : offset + length] == text[start : start + length]


def test_phrase_writes_its_codes_into_the_text():
    segment = etree.fromstring("<seg>{b&gt;H&lt;b}ello{1}you {name}</seg>")
    assert Flattened(segment, Codes(in_text=True)).text == "Hello you {name}"
