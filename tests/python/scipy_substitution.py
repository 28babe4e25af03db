"""A pytest plugin under which SciPy's own tests of its iterative solvers meet ours, and only those run."""

import re

import numpy as np
import scipy.sparse.linalg
from scipy._lib import _array_api

import warpsolve.linalg

NAMES = warpsolve.linalg.__all__


def pytest_configure():
    np.random.seed(0)  # Some of the tests draw their matrices when they are imported.
    capabilities = getattr(_array_api, "xp_capabilities_table", {})
    for name in NAMES:
        theirs, ours = getattr(scipy.sparse.linalg, name), getattr(warpsolve.linalg, name)
        if theirs in capabilities:
            capabilities[ours] = capabilities[theirs]
        for module in (scipy.sparse.linalg, scipy.sparse.linalg._isolve):
            setattr(module, name, ours)


def pytest_collection_modifyitems(items):
    items[:] = [
        item for item in items if re.search(rf"(\b|_|Test)({'|'.join(NAMES)})\b", item.nodeid, re.IGNORECASE)
    ]
