"""The parent of local Python workers: Spark's own, with a quicker start."""

import sys

if __name__ == "__main__":
    # Spark puts a zipped pyspark first on the path, which every worker would compile afresh.
    sys.path.sort(key=lambda entry: entry.endswith((".zip", ".jar")))

    from pyspark.daemon import manager

    manager()
