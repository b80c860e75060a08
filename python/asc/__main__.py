"""`python -m asc` is the `openasc` command."""

import sys

from .cli import main

sys.exit(main())
