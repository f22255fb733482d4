"""How inner loops are compiled."""

import numba

kernel = numba.njit(cache=True, fastmath=True, error_model='numpy', nogil=True)
inlined = numba.njit(forceinline=True, fastmath=True, error_model='numpy')
