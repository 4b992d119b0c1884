import pytest

from qe_spark.errors import InputError


def memory(*units, source="EN-US", doctype=""):
    body = "\n".join(
        "<tu>" + "".join(f'<tuv lang="{tag}"><seg>{text}</seg></tuv>' for tag, text in unit.items()) + "</tu>"
        for unit in units
    )
    return f'{doctype}<tmx version="1.1"><header srclang="{source}"/><body>\n{body}</body></tmx>'


def test_languages_come_from_the_file_however_it_spells_them(save, corpus, rows):
    units = [
        {"en": "alone"},
        {"de-DE": "eins", "en-us": "one"},
        {"EN": "two", "de_AT": "zwei"},
        {"en": "x", "de": " "},
    ]
    path = save("in.tmx", memory(*units).encode("utf-16"))
    assert rows(path, "source mt _line") == [("one", "eins", 3), ("two", "zwei", 4)]
    assert rows(path, source_lang="de") == rows(path, target_lang="en") == [("eins", "one"), ("zwei", "two")]
    assert rows(path, target_lang="de-AT") == [("two", "zwei")]
    read = corpus(path)
    assert (read.source_lang, read.target_lang, read.left_out) == ("en", "de", {"not in both languages": 2})


def test_two_variants_of_one_language(save, rows):
    path = save("in.tmx", memory({"en-GB": "colour", "en-US": "color"}, {"en-US": "gray", "en-GB": "grey"}))
    assert rows(path) == rows(path, target_lang="en-GB") == [("color", "colour"), ("gray", "grey")]


@pytest.mark.parametrize(
    ("units", "source", "options", "message"),
    [
        ([{"en": "a", "de": "b", "fr": "c"}], "en", {}, "de, en, fr. Choose two"),
        ([{"en": "a", "de": "b"}, {"en": "a", "fr": "c"}], "en", {}, "de, en, fr. Choose two"),
        ([{"en": "a", "de": "b"}], "*all*", {}, "--source-lang"),
        (
            [{"en": "a", "fr-CA": "b", "fr-FR": "c"}],
            "en",
            {"target_lang": "fr"},
            "fr-ca, fr-fr with --target-lang",
        ),
        ([{"en": "a", "de": "b"}], "en", {"target_lang": "fr"}, "nothing is in both en and fr"),
    ],
)
def test_it_asks_where_there_is_a_choice(save, rows, units, source, options, message):
    with pytest.raises(InputError, match=message):
        rows(save("in.tmx", memory(*units, source=source)), **options)


@pytest.mark.parametrize("name", ["in.tmx", "in.xlf"])
def test_nothing_outside_the_file_is_loaded(save, rows, name):
    other = save("other.txt", "outside")
    definitions = save("other.dtd", '<!ENTITY x "outside">')
    for doctype in (
        f'<!DOCTYPE tmx [<!ENTITY x SYSTEM "{other}">]>',
        f'<!DOCTYPE tmx SYSTEM "{definitions}">',
    ):
        with pytest.raises(InputError, match=f"{name}:2: not well-formed XML: Entity 'x'"):
            rows(save(name, memory({"en": "a &x;", "de": "b"}, doctype=doctype)))


def test_entities_that_the_file_defines_are_text_unless_they_explode(save, rows):
    doctype = '<!DOCTYPE tmx SYSTEM "tmx14.dtd" [<!ENTITY e0 "Acme">{}]>'
    assert rows(save("in.tmx", memory({"en": "&e0;", "de": "b"}, doctype=doctype.format("")))) == [
        ("Acme", "b")
    ]
    levels = "".join(f'<!ENTITY e{level + 1} "{f"&e{level};" * 10}">' for level in range(7))
    with pytest.raises(InputError, match="amplification"):
        rows(save("in.tmx", memory({"en": "&e7;", "de": "b"}, doctype=doctype.format(levels))))


def test_another_kind_of_xml_is_refused(save, rows):
    with pytest.raises(InputError, match="in.tmx:1: it starts with <html>, not <tmx>"):
        rows(save("in.tmx", "<html/>"))
