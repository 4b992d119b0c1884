import re
import uuid

import pyarrow as pa
import pytest

from qe_spark import storage
from qe_spark.formats.corpus import ReadOptions, open_corpus
from qe_spark.formats.output import describe, publish
from qe_spark.output import RESULTS, with_results
from qe_spark.runner import LocalRunner


@pytest.fixture
def save(tmp_path):
    """Write a file byte for byte, and give its path."""

    def save(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


@pytest.fixture
def corpus(tmp_path):
    def corpus(location, purpose="score", runner=None, **options):
        work = str(tmp_path / ".work")
        return open_corpus(str(location), runner or LocalRunner(), work, ReadOptions(**options), purpose)

    return corpus


@pytest.fixture
def rows(corpus):
    """The values of some columns, a tuple for each row."""

    def rows(location, names="source mt", purpose="score", **options):
        table = corpus(location, purpose, **options).read()
        return list(zip(*(table[name].to_pylist() for name in names.split()), strict=True))

    return rows


@pytest.fixture
def write(tmp_path):
    """Publish a corpus as `convert` does or, given `bad` words, as `score` or `label` does.

    The gap after a word in `lacking` is bad.
    """

    def results(table, bad, lacking, p_bad):
        columns = {name: [] for name in ("status", "words", "gaps", "hter")}
        for mt, status in zip(table["mt"].to_pylist(), table["_status"].to_pylist(), strict=True):
            found = list(re.finditer(r"\w+|[^\w\s]", mt or ""))
            words = [{"text": m[0], "start": m.start(), "end": m.end(), "bad": m[0] in bad} for m in found]
            gaps = [{"offset": 0, "bad": "" in lacking}]
            gaps += [{"offset": m.end(), "bad": m[0] in lacking} for m in found]
            for mark in words + gaps:
                mark["p_bad"] = p_bad if mark["bad"] else 0.0
            for name, value in {"words": words, "gaps": gaps, "hter": 0.3}.items():
                columns[name].append(None if status else value)
            columns["status"].append(status or "ok")
        return with_results(table, {k: pa.array(v, RESULTS.field(k).type) for k, v in columns.items()})

    def write(corpus, name, bad=None, lacking=(), p_bad=0.8, overwrite=False, **settings):
        parts = []
        for chunk in corpus.chunks:
            table = chunk.read() if bad is None else results(chunk.read(), bad, lacking, p_bad)
            parts.append(str(tmp_path / ".work" / f"{uuid.uuid4()}.parquet"))
            storage.write_parquet(parts[-1], describe(table, corpus) if bad is None or p_bad == 1 else table)
        publish(parts, str(tmp_path / name), corpus, overwrite, **settings)
        return tmp_path / name

    return write


@pytest.fixture
def xliff(save):
    """Save units as an XLIFF file from English to German."""
    spaces = (
        'xmlns:sdl="http://sdl.com/FileTypes/SdlXliff/1.0" xmlns:mq="MQXliff" '
        'xmlns:mtc="urn:oasis:names:tc:xliff:matches:2.0"'
    )

    def xliff(units, name="job.xlf", version="1.2", target="de-DE", header="", more=""):
        root = (
            f'<xliff xmlns="urn:oasis:names:tc:xliff:document:{version}" version="{version}" {spaces} {more}'
        )
        if version == "1.2":
            file = f'<file original="a" datatype="html" source-language="en-US" target-language="{target}">'
            text = f"{root}>{file}{header}<body>\n{units}</body></file></xliff>"
        else:
            text = f'{root} srcLang="en" trgLang="{target}"><file id="f">\n{units}</file></xliff>'
        return save(name, f'<?xml version="1.0" encoding="UTF-8"?>\n{text}')

    return xliff
