"""`spark-submit jobs/features.py ARGUMENTS` is `qe-spark features ARGUMENTS` on the submitted cluster."""

import sys

from qe_spark.cli import main

if __name__ == "__main__":
    sys.exit(main(["features", *sys.argv[1:]]))
