import subprocess
import sys

import pytest

from qe_spark.cli import main

HELP_FOR_ALL = """
import sys
from qe_spark.cli import COMMANDS, build_parser
for command in COMMANDS:
    build_parser(command).format_help()
print(*sorted({"mlflow", "numba", "numpy", "pandas", "pyarrow", "pyspark", "torch"} & set(sys.modules)))
"""


def test_help_loads_no_heavy_library():
    assert subprocess.check_output([sys.executable, "-c", HELP_FOR_ALL], text=True).strip() == ""


def test_a_users_mistake_is_one_line_and_status_1(capsys):
    assert main(["dataset", "mlqe-pe", "xx-yy"]) == 1
    assert capsys.readouterr().err.splitlines() == [
        "qe-spark: error: no checksums are pinned for 'xx-yy': choose one of en-de, en-zh, et-en, ro-en"
    ]


@pytest.mark.parametrize(
    "words", [[], ["nonsense"], ["label", "in.jsonl", "--output", "x", "--schema", "ter"]]
)
def test_unknown_words_are_refused(words):
    with pytest.raises(SystemExit, match="2"):
        main(words)
