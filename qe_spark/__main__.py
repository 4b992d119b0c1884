import sys

from qe_spark.cli import main

sys.exit(main())
