"""`spark-submit jobs/score.py ARGUMENTS` is `qe-spark score ARGUMENTS` on the submitted cluster."""

import sys

from qe_spark.cli import main

if __name__ == "__main__":
    sys.exit(main(["score", *sys.argv[1:]]))
