import pytest
import xlsxwriter

from qe_spark.errors import InputError
from qe_spark.formats.glossary import read_glossary

TERMS = [("big dog", "großer Hund"), ("yes, sir", "jawohl")]
TBX = """<tbx xmlns="urn:iso:std:iso:30042:ed-2" xml:lang="en"><text><body>
<conceptEntry><langSec xml:lang="en"><termSec><term>big
  dog</term></termSec></langSec><langSec xml:lang="de"><termSec><term>großer Hund</term></termSec>
  <termSec><term>Köter</term>
  <termNote type="administrativeStatus">deprecatedTerm-admn-sts</termNote></termSec>
</langSec></conceptEntry>
<conceptEntry><langSec xml:lang="de"><termSec><term>jawohl</term></termSec></langSec>
  <langSec xml:lang="en"><termSec><term>yes, sir</term></termSec></langSec></conceptEntry>
</body></text></tbx>"""


def pairs(path):
    return [tuple(row.values()) for row in read_glossary(str(path), "en", "de").to_pylist()]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("terms.tsv", "big dog\tgroßer Hund\n\nyes, sir\tjawohl \nalone\n"),
        ("terms.csv", 'big dog,großer Hund\n"yes, sir",jawohl\n'),
        ("terms.csv", "note;DE;EN\nx;großer Hund;big dog\n;jawohl;yes, sir\n"),
        ("terms.tbx", TBX),
    ],
)
def test_terms_with_or_without_a_header(save, name, content):
    assert pairs(save(name, content)) == TERMS


def test_a_workbook_without_a_header(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "terms.xlsx") as book:
        sheet = book.add_worksheet()
        for row, pair in enumerate(TERMS):
            sheet.write_row(row, 0, pair)
    assert pairs(tmp_path / "terms.xlsx") == TERMS


def test_more_columns_need_a_header(save):
    with pytest.raises(InputError, match="terms.csv:1: more than two columns"):
        pairs(save("terms.csv", "1,dog,Hund\n"))
