"""`spark-submit jobs/train.py ARGUMENTS` is `qe-spark train ARGUMENTS` on the submitted cluster."""

import sys

from qe_spark.cli import main

if __name__ == "__main__":
    sys.exit(main(["train", *sys.argv[1:]]))
