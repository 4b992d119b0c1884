"""`spark-submit jobs/report.py ARGUMENTS` is `qe-spark report ARGUMENTS` on the submitted cluster."""

import sys

from qe_spark.cli import main

if __name__ == "__main__":
    sys.exit(main(["report", *sys.argv[1:]]))
