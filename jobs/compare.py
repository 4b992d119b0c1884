"""`spark-submit jobs/compare.py ARGUMENTS` is `qe-spark compare ARGUMENTS` on the submitted cluster."""

import sys

from qe_spark.cli import main

if __name__ == "__main__":
    sys.exit(main(["compare", *sys.argv[1:]]))
