"""`spark-submit jobs/evaluate.py ARGUMENTS` is `qe-spark evaluate ARGUMENTS` on the submitted cluster."""

import sys

from qe_spark.cli import main

if __name__ == "__main__":
    sys.exit(main(["evaluate", *sys.argv[1:]]))
