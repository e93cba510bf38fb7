"""``python -m skseq``."""

import sys

from .cli import main

sys.exit(main())
