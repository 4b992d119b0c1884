"""`spark-submit jobs/quote.py ARGUMENTS` is `qe-spark quote ARGUMENTS` on the submitted cluster."""

import sys

from qe_spark.cli import main

if __name__ == "__main__":
    sys.exit(main(["quote", *sys.argv[1:]]))
