"""`spark-submit jobs/convert.py ARGUMENTS` is `qe-spark convert ARGUMENTS` on the submitted cluster."""

import sys

from qe_spark.cli import main

if __name__ == "__main__":
    sys.exit(main(["convert", *sys.argv[1:]]))
