"""`spark-submit jobs/label.py ARGUMENTS` is `qe-spark label ARGUMENTS` on the submitted cluster."""

import sys

from qe_spark.cli import main

if __name__ == "__main__":
    sys.exit(main(["label", *sys.argv[1:]]))
