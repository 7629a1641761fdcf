"""Whether the sync tool is still carrying a folder. Only Syncthing and git can be asked."""

import time
from collections.abc import Iterator

from outl_fs.doctor.context import FolderContext
from outl_fs.doctor.findings import Check, Finding, Recording, Summary
from outl_fs.doctor.stalls import STALLED, WEEK, stalled
from outl_fs.sync import git
from outl_fs.sync.detect import Detected
from outl_fs.sync.exclusion import is_excluded
from outl_fs.sync.providers import PROVIDERS
from outl_fs.system.text import counted, shell_word
from outl_fs.system.times import local_text, utc_text


def check_stalled(folder: FolderContext) -> Iterator[Finding | Summary | Recording]:
    if folder.syncthing:
        from outl_fs.doctor.syncthing_stalls import judge_syncthing

        yield from judge_syncthing(folder, folder.syncthing)
    for tool in folder.providers:
        provider = PROVIDERS[tool.provider]
        if tool.provider == "git":
            yield from _judge_git(folder, tool)
        elif provider.role == "client" and not (tool.provider == "syncthing" and folder.syncthing):
            yield Summary(f"not checked: whether {provider.name} is running")


def _judge_git(folder: FolderContext, tool: Detected) -> Iterator[Finding]:
    repository = git.repository_of(tool.root)
    if repository is None:
        return
    command = f"git -C {shell_word(tool.root)}"
    if unfinished := git.unfinished_operation(repository):
        if is_excluded(tool, folder.layout.root):
            return
        name, began = unfinished
        message = f"a git {name} is unfinished, which holds up every later pull and push"
        advice = (
            f"`{command} status` shows what is left. Settle and add those files, "
            f"then run `{command} {name} --continue`."
        )
        yield stalled(
            folder, "git", "unfinished", message, advice, operation=name, since=utc_text(began)
        )
    elif git.has_remote(repository):
        times = git.unpushed_commits(folder.root)
        if times and time.time() - min(times) >= WEEK:
            count, oldest = len(times), min(times)
            message = (
                f"git has {counted(count, 'commit')} that no remote has, "
                f"the oldest from {local_text(oldest)}"
            )
            advice = f"Run `{command} {_push_words(tool.root)}`."
            yield stalled(
                folder, "git", "unpushed", message, advice, count=count, since=utc_text(oldest)
            )


def _push_words(work_tree: str) -> str:
    if git.has_upstream(work_tree):
        return "push"
    remotes = [name for name in git.remotes(work_tree) if not name.startswith("-")]
    remote = "origin" if "origin" in remotes or not remotes else remotes[0]
    return f"push -u {shell_word(remote)} HEAD"


CHECKS = (Check("Sync", check_stalled, (STALLED,)),)
