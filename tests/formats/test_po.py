import pytest

from qe_spark.errors import InputError

CATALOGUE = r"""#comment with no space
msgid ""
msgstr "Language: pt_BR\n"
"Content-Type: text/plain; charset=ISO-8859-1\n"

#, c-format, fuzzy
msgctxt "menu"
msgid "Say \"%s\"\n"
msgstr ""
"Não " "é\t"
  "caf\351 \\n"
#, fuzzy
#~ msgid "old"
#~ msgstr "velho"
msgid "file"
msgid_plural "files"
msgstr[0] "arquivo"
msgstr[1] ""
"""


def test_a_catalogue_in_its_own_charset(save, rows, corpus):
    path = save("in.po", CATALOGUE.encode("latin-1"))
    assert rows(path, "id source mt state _line") == [
        ('menu|Say "%s"\n', 'Say "%s"\n', "Não é\tcafé \\n", "fuzzy", 7),
        ("file[0]", "file", "arquivo", None, 15),
        ("file[1]", "files", None, None, 15),
    ]
    read = corpus(path, "parallel")
    assert (read.rows, read.target_lang, read.left_out) == (1, "pt", {"not translated": 1, "fuzzy": 1})


@pytest.mark.parametrize(
    ("content", "line"),
    [('msgid "a"\nmsgstr "b\n', 2), ('\nmsgid "a"\nmsgid "b"\nmsgstr "c"', 2), ('"a"', 1)],
)
def test_broken_syntax_names_its_line(save, rows, content, line):
    with pytest.raises(InputError, match=f"in.po:{line}: "):
        rows(save("in.po", content))
