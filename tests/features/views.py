"""Small training sets, for feature groups to learn from."""

import pyarrow as pa

from qe_spark import storage
from qe_spark.config import make_config
from qe_spark.features.extractor import GROUPS
from qe_spark.features.group import View
from qe_spark.tables.parallel import Part


def learn(group, rows, folder, fold=None, **settings):
    """Rows are a source and its MT, in which a star marks a BAD word. Each is a fold of its own."""
    config = make_config(source_lang="en", target_lang="de", **settings)
    mts = [mt.split() for _, mt in rows]
    table = pa.table(
        {
            "source": [source.split() for source, _ in rows],
            "mt": [[word.strip("*") for word in mt] for mt in mts],
            "target": pa.array(
                [[word for word in mt if "*" not in word] for mt in mts], pa.list_(pa.string())
            ),
            "word_tags": [["*" in word for word in mt] for mt in mts],
            **dict.fromkeys(("gap_tags", "source_tags"), pa.nulls(len(rows), pa.list_(pa.bool_()))),
            "hter": [0.0] * len(rows),
            "fold": range(len(rows)),
        }
    )
    storage.write_parquet(part := f"{folder}/segments.parquet", table)
    GROUPS[group].learn(View([Part(part, len(rows), 0)], fold, config, str(folder)), str(folder))
    return config
