import numpy as np
import pytest
import torch

from qe_spark.encoder import frozen, transformer
from qe_spark.encoder.integers import has_fast_integers
from qe_spark.encoder.pieces import NO_PIECE, NO_ROW, Pieces, Windows, cut_into_pieces, load_tokenizer
from qe_spark.encoder.pretrained import check_encoder, save_encoder
from qe_spark.errors import QeError
from qe_spark.synthetic import synthetic_post_edits
from qe_spark.text.tokens import tokenize

TOY = synthetic_post_edits(30, 5).to_pydict()


@pytest.fixture(scope="module")
def folder(tiny_encoder, tmp_path_factory):
    save_encoder(str(tiny_encoder), 2, saved := tmp_path_factory.mktemp("saved"))
    return saved


@pytest.fixture(scope="module")
def cut(folder):
    tokenizer = load_tokenizer(folder)
    return lambda *sides: Pieces.of(cut_into_pieces(tokenizer, *(tokenize(s, "en", True) for s in sides)))


@pytest.mark.parametrize(("source_words", "mt_words"), [(0, 0), (3, 0), (0, 3), (9, 9), (300, 2), (170, 230)])
def test_windows_fit_and_describe_every_piece_once(folder, cut, source_words, mt_words):
    words = " ".join(TOY["source"] * 3).split()
    pieces = cut([" ".join(words[:source_words])], [" ".join(words[:mt_words])])
    windows = list(Windows(load_tokenizer(folder), 64)(pieces))
    assert max(window.shape[1] for window in windows) <= 64
    ids, _, _, rows = np.concatenate(windows, axis=1)
    expected = [word[word != NO_PIECE].tolist() or [2] for word in (*pieces.sources[0], *pieces.mts[0])]
    assert [ids[rows == row].tolist() for row in range(rows.max() + 1)] == expected
    assert len(windows) == 1 or (rows == NO_ROW).sum() > 4 * len(windows), "windows overlap"


def test_special_tokens_in_the_text_are_text_and_escapes_are_undone(cut):
    pieces = cut(["</s> <pad> &#46;"], ["."])
    assert not {0, 1, 2} & set(pieces.sources[0].ravel())
    assert pieces.sources[0][2].tolist() == pieces.mts[0][1].tolist()


@pytest.mark.parametrize("reduced", [True, False])
def test_states_do_not_depend_on_the_batch(folder, cut, reduced):
    encode, pieces = frozen.Frozen(folder, reduced), cut(TOY["source"], TOY["mt"])
    alone = torch.cat([encode(pieces.take([segment])) for segment in range(30)])
    torch.testing.assert_close(encode(pieces), alone, atol=1e-4, rtol=2e-3)


def test_padding_as_on_a_gpu_changes_nothing(folder, cut, monkeypatch):
    encode, pieces = transformer.Transformer(folder, False), cut(TOY["source"], TOY["mt"])
    unpadded = encode(pieces)
    monkeypatch.setitem(transformer._PADDING, "cpu", 16)
    torch.testing.assert_close(encode(pieces), unpadded, atol=1e-4, rtol=1e-4)


@pytest.mark.skipif(not has_fast_integers() or torch.cuda.is_available(), reason="integers are for x86 CPUs")
def test_integers_are_close_to_floats(folder, cut):
    pieces = cut(TOY["source"], TOY["mt"])
    exact, rounded = (frozen.Frozen(folder, reduced)(pieces).float() for reduced in (False, True))
    assert 0 < (exact - rounded).norm() / exact.norm() < 0.05


def test_the_cache_gives_the_same_states_and_computes_only_new_segments(folder, cut, tmp_path, monkeypatch):
    encode, pieces = frozen.Frozen(folder, True), cut(TOY["source"], TOY["mt"])
    expected = encode(pieces)
    monkeypatch.setenv(frozen.CACHE_VARIABLE, str(tmp_path))
    encode(pieces.take([3, 7]))
    computed = []
    encode._transformer.register_forward_pre_hook(lambda _, given: computed.append(len(given[0].mts)))
    assert torch.equal(encode(pieces), expected) and torch.equal(encode(pieces), expected)
    assert computed == [28]


def test_an_unfit_encoder_is_refused(tiny_encoder, tmp_path):
    with pytest.raises(QeError, match="encoder_layers is 9, and .* has only 3"):
        check_encoder(str(tiny_encoder), 9)
    with pytest.raises(QeError, match="no usable hub id or folder"):
        check_encoder(str(tmp_path), 1)
