"""Run a command, then print its exit code, seconds, peak memory and processor seconds.

A child's peak memory starts from its parent's, so this parent is kept small.
"""

import os
import sys
import time

started = time.perf_counter()
silence = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
pid = os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ, file_actions=silence)
_, status, usage = os.wait4(pid, 0)
seconds = time.perf_counter() - started
mebibytes = usage.ru_maxrss / (1 << (20 if sys.platform == "darwin" else 10))
print(os.waitstatus_to_exitcode(status), seconds, mebibytes, usage.ru_utime + usage.ru_stime)
