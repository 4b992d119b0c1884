import json
import random

import pytest

import qe_spark
from qe_spark import synthetic
from qe_spark.cli import main
from qe_spark.config import make_config
from qe_spark.errors import InputError, ModelError
from qe_spark.formats.corpus import ReadOptions, open_corpus
from qe_spark.runner import LocalRunner
from qe_spark.tables import store
from qe_spark.tables.engines import Engine
from qe_spark.training.sources import open_sources
from qe_spark.training.splits import make_splits

WORDS = [*synthetic.PEOPLE, *synthetic.VERBS, *synthetic.THINGS, *synthetic.QUALITIES]


def sentences(seed):
    """Sources, and post-edits that translate them word for word."""
    draw = random.Random(seed)
    chosen = [draw.sample(WORDS, 9) for _ in range(60)]
    return [([word.source for word in words], [word.english for word in words]) for words in chosen]


def write_corpus(path, rows):
    lines = ({"source": " ".join(s), "mt": " ".join(t[::-1]), "post_edit": " ".join(t)} for s, t in rows)
    path.write_text("".join(json.dumps(line) + "\n" for line in lines))
    return str(path)


@pytest.fixture
def opened(tmp_path):
    def open_with(groups=("sbi", "baseline"), **settings):
        config, runner = (
            make_config(source_lang="qaa", target_lang="en", architecture="single", **settings),
            LocalRunner(),
        )
        corpus = open_corpus(
            write_corpus(tmp_path / "train.jsonl", sentences(0)), runner, str(tmp_path), ReadOptions()
        )
        splits = make_splits(runner, corpus, None, config, str(tmp_path))
        return open_sources(runner, splits, groups, config, str(tmp_path))

    return open_with


def phrases(rows):
    return [(" ".join(s[i : i + 5]), " ".join(t[i : i + 5])) for s, t in rows for i in range(5)]


def moses(path, seed):
    path.write_text("".join(f"{s} ||| {t} ||| 1 1 1 1\n" for s, t in phrases(sentences(seed))))
    return {"tables": [{"path": str(path)}]}


def arpa(path, seed):
    lines = "".join(f"-1\t{target}\n" for _, target in phrases(sentences(seed)))
    path.write_text(f"\\data\\\nngram 5=300\n\\5-grams:\n{lines}\\end\\\n")
    return {"target_arpa": str(path)}


@pytest.mark.parametrize("resource", [moses, arpa])
def test_a_resource_built_from_the_training_post_edits_is_refused(opened, tmp_path, resource):
    with pytest.raises(InputError, match="leaky: it seems to be built from the training post-edits"):
        opened(**resource(tmp_path / "leaky", 0))
    opened(**resource(tmp_path / "leaky", 0), check_leaks=False)
    opened(**resource(tmp_path / "honest", 1))


def test_training_segments_are_taken_out_of_a_corpus(opened, tmp_path):
    memory = write_corpus(tmp_path / "memory.jsonl", sentences(0) + sentences(1))
    targets = set(store.read_pairs(opened(tables=[{"path": memory}])["memory"])["target"].to_pylist())
    assert not targets & {target for _, target in phrases(sentences(0))}
    assert targets & {target for _, target in phrases(sentences(1))}


def test_a_glossary_the_wrong_way_round_is_refused(opened, tmp_path):
    (path := tmp_path / "terms.tsv").write_text("".join(f"{word.english}\t{word.source}\n" for word in WORDS))
    with pytest.raises(InputError, match="terms.tsv: it seems to run from the target language"):
        opened(tables=[{"path": str(path)}])


def test_what_a_model_would_not_use_is_refused(opened):
    with pytest.raises(InputError, match="reads no tables"):
        opened(["bow"], tables=[{"path": "terms.tsv"}])
    with pytest.raises(InputError, match="part_of_speech is for the baseline"):
        opened(["sbi"], part_of_speech=True)


def test_a_model_with_an_engine_and_a_glossary(toy_data, tmp_path, capsys):
    (script := tmp_path / "secret.sed").write_text(
        "".join(rf"s/\b{w.source}\b/{w.english}/g" "\n" for w in WORDS)
    )
    (terms := tmp_path / "terms.tsv").write_text(
        "".join(f"{word.source}\t{word.english}\n" for word in WORDS[:9])
    )
    (settings := tmp_path / "settings.yaml").write_text(
        "own_table: false\nphrase_length: 2\nlearning_rate: 0.02\n"
    )
    command, cache, model = f"sed -f {script}", str(tmp_path / "cache"), tmp_path / "model"
    engine = ["--engine", f"toy={command}", "--engine-cache", cache, "--master", "none"]
    train = f"train {toy_data}/dev.jsonl --source-lang qaa --target-lang en --features sbi"
    train += " --architecture independent"
    assert (
        main([*f"{train} --epochs 3 --config {settings} --table {terms} --output {model}".split(), *engine])
        == 0
    )
    assert not any(b"secret" in file.read_bytes() for file in model.rglob("*") if file.is_file())

    test = [f"{toy_data}/test.jsonl", "--model", str(model)]
    assert main(["score", *test, "--output", f"{tmp_path}/out.jsonl"]) == 1
    assert "--engine toy=COMMAND" in capsys.readouterr().err
    with pytest.raises(ModelError, match="needs the MT engine 'toy'"):
        qe_spark.load(model).score("dalor", "teacher")

    assert main(["evaluate", *test, "--json", *engine]) == 0
    assert json.loads(capsys.readouterr().out)["words"]["mcc"] > 0.2
    loaded = qe_spark.load(model, engines={"toy": Engine(command, cache=cache)})
    right, wrong = loaded.score("dalor vesu zorna", "teacher finds file rasp")["words"][2:]
    assert wrong["p_bad"] > 2 * right["p_bad"]
