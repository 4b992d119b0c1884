import pytest

from qe_spark.config import Choices
from qe_spark.errors import InputError


def choices(tmp_path, content, **options):
    (file := tmp_path / "config.yaml").write_bytes(
        content if isinstance(content, bytes) else content.encode()
    )
    return Choices(str(file), options)


def test_the_command_line_outranks_the_file_which_outranks_the_recipe(tmp_path):
    text = "recipe: paper\npatience: 4\nseed: 1\ntables: [a]\n"
    config = choices(tmp_path, text, seed=2, workers=None, tables=[{"path": "b"}]).config("ro", "en")
    assert (config.restarts, config.patience, config.seed, config.workers) == (10, 4, 2, 1)
    assert [table.path for table in config.tables] == ["a", "b"]


@pytest.mark.parametrize(
    "content",
    [
        "source_lang: no\nlearning_rate: 1e-3",
        b"\xef\xbb\xbfsource_lang: no\r\nlearning_rate: 0.001\r\n",
        '{"source_lang": "no", "learning_rate": 1e-3, "hidden": null}',
    ],
)
def test_files_as_people_save_them(tmp_path, content):
    config = choices(tmp_path, content).config("xx", "en")
    assert (config.source_lang, config.learning_rate) == ("no", 0.001)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("seed: 1\nepoch: 3", "config.yaml:2: epoch: unknown setting"),
        ("\nfolds: 1", "config.yaml:2: folds: .* greater than or equal to 2"),
        ("tables:\n  - pth: a", "config.yaml:1: tables.0.pth: unknown setting"),
        ("seed: 1\nseed: 2", "config.yaml:2: seed is set twice"),
        ("seed: [1\nfolds: 2", "config.yaml:2: not valid YAML"),
        ("- seed", "config.yaml:1: settings are written"),
    ],
)
def test_a_slip_names_its_file_and_line(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        choices(tmp_path, content)


def test_only_a_named_scheme_rederives_gaps():
    assert not Choices(None, {}).config("ro", "en").rederives_gaps
    assert Choices(None, {"scheme": "ter"}).config("ro", "en").rederives_gaps
