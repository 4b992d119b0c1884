import numpy as np
import pytest
from scipy import stats
from sklearn import metrics as reference

from qe_spark.evaluation import metrics

random = np.random.default_rng(0)
BAD = random.random(500) < 0.3
PREDICTED = BAD ^ (random.random(500) < 0.2)


def test_tag_metrics_equal_scikit_learns():
    f1_ok, f1_bad = reference.f1_score(BAD, PREDICTED, average=None)
    assert metrics.tag_metrics(metrics.confusion(PREDICTED, BAD)) == pytest.approx(
        {
            "mcc": reference.matthews_corrcoef(BAD, PREDICTED),
            "f1-bad": f1_bad,
            "f1-ok": f1_ok,
            "f1-mult": f1_ok * f1_bad,
            "precision": reference.precision_score(BAD, PREDICTED),
            "recall": reference.recall_score(BAD, PREDICTED),
        }
    )


def test_segments_add_up():
    counts = metrics.segment_confusions(PREDICTED, BAD, np.array([0, 200, 300, 0]))
    assert counts.sum(axis=1).tolist() == [0, 200, 300, 0]
    assert counts.sum(axis=0).tolist() == metrics.confusion(PREDICTED, BAD).tolist()


@pytest.mark.parametrize("counts", [[0, 0, 0, 0], [3, 7, 0, 0], [0, 0, 3, 7], [0, 0, 0, 9]])
def test_one_class_scores_zero(counts):
    assert metrics.mcc(np.array(counts)) == metrics.f1_mult(np.array(counts)) == 0


def test_billions_of_tags_do_not_overflow():
    counts = np.array([3, 1, 2, 14])
    assert metrics.mcc(counts * 10**9) == pytest.approx(metrics.mcc(counts))


def test_calibration_error():
    bad = np.array([True, False, False, False, True, True])
    assert metrics.calibration_error(np.array([0.25] * 4 + [1.0] * 2), bad) == 0
    assert metrics.calibration_error(np.array([0.55] * 4 + [1.0] * 2), bad) == pytest.approx(0.2)


def test_hter_metrics_equal_scipys():
    true = np.linspace(0, 1, 200).round(1)
    predicted = true + np.random.default_rng(1).normal(0, 0.2, 200)
    assert metrics.hter_metrics(predicted, true) == pytest.approx(
        {
            "pearson": stats.pearsonr(predicted, true).statistic,
            "spearman": stats.spearmanr(predicted, true).statistic,
            "mae": reference.mean_absolute_error(true, predicted),
            "rmse": reference.root_mean_squared_error(true, predicted),
        }
    )
    assert metrics.hter_metrics(np.full(200, 0.1), true)["pearson"] == 0
