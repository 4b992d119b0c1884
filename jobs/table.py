"""`spark-submit jobs/table.py ARGUMENTS` is `qe-spark table ARGUMENTS` on the submitted cluster."""

import sys

from qe_spark.cli import main

if __name__ == "__main__":
    sys.exit(main(["table", *sys.argv[1:]]))
