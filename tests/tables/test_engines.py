import shutil
import subprocess
import time

import pytest

from qe_spark.errors import InputError, ModelError
from qe_spark.runner import LocalRunner
from qe_spark.tables import engine_cache, store
from qe_spark.tables.engine_calls import EngineError, call_engine
from qe_spark.tables.engines import Engine, EngineTable
from qe_spark.text.tokens import tokenize


def table(engine, longest=2):
    info = store.TableInfo(
        source_lang="en", target_lang="es", pairs=0, has_counts=False, longest_source=longest,
        longest_target=longest, translations=1, backward=bool(engine.reverse), engine=True,
    )  # fmt: skip
    return EngineTable("mt", info, {"mt": engine})


def tokens(source, mt="x"):
    return tokenize([source], "en"), tokenize([mt], "es")


def pairs(rows, flag="forward"):
    return sorted((row["source"], row["target"]) for row in rows.to_pylist() if row[flag])


def test_both_directions_with_boundary_words(tmp_path):
    rows = table(Engine("tr ab XY", lambda phrases: ["A" for _ in phrases], str(tmp_path))).pairs(
        *tokens("A b")
    )
    assert pairs(rows) == [("<s> a", "<s> x"), ("a", "x"), ("a b", "x y"), ("b", "y"), ("b </s>", "y </s>")]
    assert pairs(rows, "backward") == [("<s> a", "<s> x"), ("a", "x"), ("a </s>", "x </s>")]
    assert not len(table(Engine("false", cache=str(tmp_path))).pairs(*tokens("")))


def test_no_phrase_is_translated_twice(tmp_path, spark_runner):
    log = tmp_path / "asked"
    engine = table(Engine(f"tee -a {log}", cache=str(tmp_path / "cache")))
    engine.translate(
        spark_runner, lambda text: (tokenize([text], "en"),) * 2, ["a b", "b c", "a b"], 3, f"{tmp_path}/t"
    )
    assert pairs(engine.pairs(*tokens("c d")))[1] == ("c", "c")
    assert sorted(filter(None, log.read_text().split("\n"))) == ["a", "a b", "b", "b c", "c", "c d", "d"]
    written = pairs(store.read_pairs(f"{tmp_path}/t"))
    assert len(written) == len(set(written)) == store.read_info(f"{tmp_path}/t").pairs == 9


def test_another_command_does_not_get_the_first_ones_answers(tmp_path):
    for command, answer in (("tr a x", "x"), ("tr a y", "y")):
        assert ("a", answer) in pairs(table(Engine(command, cache=str(tmp_path))).pairs(*tokens("a")))


def test_a_failure_keeps_the_batches_before_it(tmp_path, monkeypatch):
    monkeypatch.setattr(engine_cache, "BATCH_PHRASES", 2)
    asked = []

    def flaky(phrases):
        asked.append(phrases)
        if len(asked) == 2:
            raise RuntimeError("out of quota")
        return phrases

    engine = table(Engine(flaky, cache=str(tmp_path)), longest=1)
    with pytest.raises(EngineError, match=r"'mt' \(en to es\) raised RuntimeError: out of quota.*is kept in"):
        engine.translate(LocalRunner(), tokens, ["a b c d"], 1)
    assert len(engine.pairs(*tokens("a b c d"))) == 4
    assert asked == [["a", "b"], ["c", "d"], ["c", "d"]]


@pytest.mark.parametrize(
    ("translator", "message"),
    [
        ("echo no licence >&2; exit 3", "exit status 3: no licence"),
        ("no-such-engine", "not found"),
        ("sleep 30 | cat", "no answer for 2 phrases in 0.5 s"),
        ("head -n 2", "returned 2 lines for 3"),
        ("cat; echo more", "returned 4 lines for 3"),
        ("true", "returned 0 lines"),
        (r"printf '\377\n\nb\n'", "not valid UTF-8"),
        (lambda phrases: time.sleep(3), "no answer"),
        (lambda phrases: phrases[1:], "returned 1 translations for 2"),
        (lambda phrases: [None, None], "other than strings"),
    ],
)
def test_an_engine_that_fails_hangs_or_loses_count(translator, message):
    with pytest.raises(EngineError, match=message):
        call_engine(translator, ["a", "b"], 0.5 if "no answer" in message else 30)


@pytest.mark.parametrize("command", ["cat", "grep .", "sed 's/^$/?/'"])
def test_phrases_stay_text_and_the_blank_lines_may_go(command):
    phrases = ["$(exit 1) ; `x`", "a\u2028b"]
    assert call_engine(command, phrases, 30) == phrases


def test_a_missing_direction_and_a_damaged_cache_are_named(tmp_path):
    info = table(Engine("cat", "cat")).info
    with pytest.raises(ModelError, match="--reverse-engine mt=COMMAND"):
        EngineTable("mt", info, {"mt": "cat"})
    engine = table(Engine("cat", cache=str(tmp_path)))
    engine.pairs(*tokens("a"))
    (next(tmp_path.iterdir()) / "1.parquet").write_text("?")
    with pytest.raises(InputError, match="1.parquet.*Delete it"):
        engine.pairs(*tokens("a"))


def test_real_apertium(tmp_path):
    if not shutil.which("apertium") or "eng-spa" not in subprocess.getoutput("apertium -l"):
        pytest.skip("needs Debian's apertium and apertium-eng-spa")
    engine = table(Engine("apertium -u eng-spa", "apertium -u spa-eng", str(tmp_path)), longest=3)
    rows = engine.pairs(*tokens("The red house [1] costs $5", "La casa roja"))
    assert {("the red house", "la casa roja"), ("red", "rojo"), ("house", "casa")} <= set(pairs(rows))
    assert ("the red house", "la casa roja") in pairs(rows, "backward")
