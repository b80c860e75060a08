"""Where recent versions of PyAsc keep the tile language."""

import sys

import asc2 as asctile

sys.modules[f"{__name__}.asctile"] = asctile
__all__ = ["asctile"]
