"""Another name for `asc2`."""

import sys

import asc2
from asc2 import *  # noqa: F403 - for type checkers; at run time this module is `asc2` itself

sys.modules[__name__] = asc2
