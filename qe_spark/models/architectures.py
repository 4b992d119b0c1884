"""The networks, by the names that `--architecture` takes."""

from qe_spark.config import ModelSettings
from qe_spark.models.cascade import Cascade, Independent, JointCascade
from qe_spark.models.compact import Compact
from qe_spark.models.encoder import WithEncoder
from qe_spark.models.network import Columns, Network
from qe_spark.models.similarity import Similarity
from qe_spark.models.single import Single

ARCHITECTURES: dict[str, type[Network]] = {
    "compact": Compact,
    "encoder": WithEncoder,
    "single": Single,
    "independent": Independent,
    "cascade": Cascade,
    "cascade-joint": JointCascade,
    "bow": Similarity,
    "doc2vec": Similarity,
}


def build_network(settings: ModelSettings, columns: Columns) -> Network:
    return ARCHITECTURES[settings.architecture](settings, columns)
