import gzip
import io
import tarfile
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from qe_spark.cli import main
from qe_spark.pipelines.dataset import SPLITS


@pytest.fixture
def download(tmp_path):
    """Runs the command against a server of `tmp_path/mirror`."""
    server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path / "mirror"))
    threading.Thread(target=server.serve_forever, args=[0.01]).start()
    url = f"http://127.0.0.1:{server.server_port}"
    command = ["dataset", "mlqe-pe", "ro-en", "--output", str(tmp_path / "data"), "--base-url", url]
    yield lambda *more: main([*command, *more])
    server.shutdown()
    server.server_close()


def publish(tmp_path, split, contents):
    (tmp_path / "mirror" / split).mkdir(parents=True)
    with tarfile.open(tmp_path / f"mirror/{split}/ro-en-{split}.tar.gz", "w:gz", compresslevel=1) as archive:
        for name, content in contents.items():
            member = tarfile.TarInfo(f"ro-en-{SPLITS[split]}/{name}")
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))


def test_downloads_once_and_keeps_a_changed_file(shared, tmp_path, download, capsys):
    real = {
        path.stem: gzip.decompress(path.read_bytes()) for path in (shared / "data/mlqe-pe/ro-en").iterdir()
    }
    for split, prefix in SPLITS.items():
        publish(tmp_path, split, {name: text for name, text in real.items() if name.startswith(prefix)})
    assert download() == 0
    assert {path.name: path.read_bytes() for path in (tmp_path / "data").iterdir()} == real

    (tmp_path / "data/dev.mt").write_text("mine")
    assert download() == 1
    assert (tmp_path / "data/dev.mt").read_text() == "mine"
    capsys.readouterr()
    assert download("--overwrite") == 0
    assert (tmp_path / "data/dev.mt").read_bytes() == real["dev.mt"]
    assert capsys.readouterr().err.count("Downloading") == 1


@pytest.mark.parametrize(
    ("contents", "message"),
    [({"train.hter": b"0.5\n"}, "train.hter fails its checksum"), ({}, "has no train.hter"), (None, "404")],
)
def test_a_bad_download_leaves_nothing(tmp_path, download, capsys, contents, message):
    if contents is not None:
        publish(tmp_path, "train", contents)
    assert download() == 1
    assert message in capsys.readouterr().err
    assert not (tmp_path / "data").exists()
