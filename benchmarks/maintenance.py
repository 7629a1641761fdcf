"""A scheduled run over ten workspaces in which nothing has changed."""

import shutil

from measure import OUTL
from notes import make_workspace, parse_logs


def ten_workspaces(bench):
    root = make_workspace(bench)
    for copy in [root, *(shutil.copytree(root, f"{root}-{n}") for n in range(9))]:
        bench.time([OUTL, "workspace", "add", copy])
    run = [OUTL, "maintenance", "run"]
    bench.time(run)
    work = "`maintenance run`, ten unchanged workspaces"
    bench.compare(work, run, "≤ 2 J", baseline=parse_logs(root), runs=3)
