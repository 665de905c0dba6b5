"""How much memory this machine has."""

import ctypes
import os
import sys


def physical_memory() -> int:
    """In bytes."""
    if sys.platform == "win32":
        # MEMORYSTATUSEX starts with its own size, and has the total in its second eight bytes.
        status = (ctypes.c_uint64 * 8)(64)
        ctypes.windll.kernel32.GlobalMemoryStatusEx(status)
        return int(status[1])
    return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
