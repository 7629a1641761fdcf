"""Every sync provider, as one table. docs/reference/providers.md says how to add one."""

import functools
import re
import sys
import unicodedata
from collections.abc import Iterable

from outl_fs.sync.provider_model import Pattern, Provider
from outl_fs.system.globs import simple_regex

THIS_HOST = "<this host>"  # Stands for this machine's name in a pattern.
MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")

_YEAR = "(?P<year>[0-9]{4})"
_MONTH = "(?P<month>0[1-9]|1[0-2])"
_DAY = "(?P<day>0[1-9]|[12][0-9]|3[01])"
_DATE = f"{_YEAR}-{_MONTH}-{_DAY}"
_PACKED_DATE = _YEAR + _MONTH + _DAY
_TIME = "[0-9]{6}"
_NUMBER = "(?P<number>[1-9][0-9]?)"
_WHO = r"(?P<device>(?:[^()]|\([^()]*\))+?)"  # It can hold brackets too, as in `Laptop (2)`.
_STEM = "(?P<stem>.+)"
_CONFLICT = "onflict"
_HOST_END = r"(?:\.local)?(?:-[0-9]{1,3})?"
_BRACKET_THEN_YEAR = r"\([^/]*[0-9]{4}"
_BRACKET_THEN_CONFLICT = r"\([^/]*(?i:conflict)"

_FULL_YEAR = "(?:19|20)[0-9]{2}"
_MONTH_WORD = r"[^\W\d_]{3,}\.?"
_DATE_FORMS = (
    _DATE,
    f"{_FULL_YEAR}[-._ 年년] ?[01]?[0-9][-._ 月월] ?[0-3]?[0-9]",
    f"{_FULL_YEAR}[01][0-9][0-3][0-9]",
    f"[0-3]?[0-9][-._] ?[0-3]?[0-9][-._] ?{_FULL_YEAR}",
    rf"[0-3]?[0-9]\.?[- ](?:de )?{_MONTH_WORD}[- ](?:de )?{_FULL_YEAR}",
    f"{_MONTH_WORD}[- ][0-3]?[0-9],?[- ]{_FULL_YEAR}",
)


def _dropbox(clue: str, words: str) -> Pattern:
    counter = r" \([0-9]{1,3}\)"
    return Pattern(clue, rf" \((?i:{words})(?: [0-9]{{1,3}}|{counter})?\)(?:{counter})?")


def _dated_phrase(brackets: str) -> Pattern:
    """Any words with a date in brackets, since tools translate their tags."""
    start, end = map(re.escape, brackets)
    words = f"(?:[^{start}{end}]|{start}[^{start}{end}]*{end})*?"
    tag = f"(?: |(?<! )){start}{words}(?<![0-9])(?:{'|'.join(_DATE_FORMS)}){words}{end}"
    return Pattern(f"{start}[^/]*[0-9]{{4}}", tag, is_weak=True, is_everyday=True)


def _numbered(clue: str, tag: str, first: int, made_by: tuple[str, ...] = ()) -> Pattern:
    return Pattern(clue, tag, is_weak=True, is_everyday=True, made_by=made_by, first_number=first)


def _onedrive(clue: str, host: str) -> Pattern:
    return Pattern(clue, f"-(?P<device>{host}){_HOST_END}", is_weak=True, runs_into_stem=True)


# A name may be stored in either Unicode form.
_DROPBOX_AFTER_DEVICE = "|".join(
    unicodedata.normalize(form, phrase)
    for phrase in ("in Konflikt stehende Kopie", "の競合コピー", "的冲突副本", "의 충돌된 사본")
    for form in ("NFC", "NFD")
)
_DROPBOX_ATTRIBUTE = {
    "darwin": "Run `xattr -w com.dropbox.ignored 1 {word}` in the Dropbox folder; under "
    "~/Library/CloudStorage the attribute is 'com.apple.fileprovider.ignore#P'.",
    "win32": "In PowerShell, run `Set-Content -Path {word} -Stream com.dropbox.ignored -Value 1`.",
}.get(sys.platform, "Run `attr -s com.dropbox.ignored -V 1 {word}` in the Dropbox folder.")

_TABLE = (
    Provider(
        "syncthing",
        "Syncthing",
        "Add the line `/{rule}` to .stignore in the synced folder, on every device.",
        names_winner=True,
        markers=(".stfolder",),
        archives=(".stfolder", ".stfolder.removed-*", ".stversions"),
        conflicts=(
            Pattern(
                _CONFLICT,
                rf"\.sync-conflict-{_PACKED_DATE}-{_TIME}(?:-(?P<device>[A-Z2-7]{{7}})?)?",
            ),
        ),
        temporaries=(
            # A hash stands in for a name that would be too long.
            Pattern(r"\.tmp", rf"(?:\.syncthing\.|~syncthing~)(?:[0-9a-f]{{64}}|{_STEM})\.tmp"),
        ),
    ),
    Provider(
        "dropbox",
        "Dropbox",
        _DROPBOX_ATTRIBUTE,
        marker_files=(".dropbox",),
        markers=(".dropbox.cache",),
        root_names=("Library/CloudStorage/Dropbox*",),
        archives=(".dropbox", ".dropbox.cache"),
        conflicts=(
            _dropbox(
                _BRACKET_THEN_CONFLICT, f"(?:{_WHO}['\u2019]s? )?conflicted copy(?: {_DATE})?"
            ),
            _dropbox(
                _BRACKET_THEN_YEAR,
                "(?:in Konflikt stehende Kopie von|copie en conflit de|copia en conflicto de"
                f"|copia in conflitto di|c(?:ó|o\u0301)pia em conflito de) {_WHO} {_DATE}",
            ),
            _dropbox(_BRACKET_THEN_YEAR, f"{_WHO} ?(?:{_DROPBOX_AFTER_DEVICE}) {_DATE}"),
            _dropbox(
                _BRACKET_THEN_CONFLICT,
                "(?:case|unicode|unicode encoding|normalization|selective sync|white ?space)"
                " conflict",
            ),
        ),
    ),
    Provider(
        "icloud",
        "iCloud Drive",
        "iCloud has no ignore list. It skips only names that end in .nosync, so rename {word} "
        "that way if its app allows it.",
        root_names=("Library/Mobile Documents", "Library/CloudStorage/iCloud*", "~/iCloudDrive"),
        archives=(".Trash",),
        conflicts=(_numbered(r" [1-9][0-9]?(?:\.|\Z)", f" {_NUMBER}", 2),),
    ),
    Provider(
        "onedrive",
        "OneDrive",
        "On Linux, add `{path}` to skip_file or skip_dir in ~/.config/onedrive/config. "
        "Microsoft's own client has no such list: keep it outside OneDrive.",
        root_names=("Library/CloudStorage/OneDrive*", "~/OneDrive", "~/OneDrive - *"),
        conflicts=(
            Pattern("-safeBackup-", "-(?P<device>.+)-safeBackup-[0-9]{4}", runs_into_stem=True),
            _onedrive("-(?:DESK|LAP)TOP-", "(?:DESK|LAP)TOP-[A-Z0-9]{7,8}"),
            _onedrive("Mac", "[^.]*(?:MacBook|iMac)[^.]*?"),
            _onedrive(f"-{THIS_HOST}", THIS_HOST),
        ),
    ),
    Provider(
        "gdrive",
        "Google Drive",
        "Google Drive cannot leave out a file: keep {word} outside it.",
        markers=(".tmp.drivedownload", ".tmp.driveupload"),
        root_names=("Library/CloudStorage/GoogleDrive*", "My Drive"),
        archives=(".tmp.drivedownload", ".tmp.driveupload"),
    ),
    Provider(
        "nextcloud",
        "Nextcloud",
        "Add the line `{rule}` to .sync-exclude.lst in the synced folder, "
        "or to the client's ignored files.",
        keeps_copies_local=True,
        marker_files=(".sync_*.db", "._sync_*.db", ".owncloudsync.log", ".nextcloudsync.log"),
        root_names=("Library/CloudStorage/Nextcloud*", "Library/CloudStorage/ownCloud*"),
        archives=(".sync_*.db*", "._sync_*.db*", ".owncloudsync.log*", ".nextcloudsync.log*"),
        conflicts=(
            Pattern(_CONFLICT, rf" \(conflicted copy (?:{_WHO} )?{_DATE} {_TIME}\)"),
            Pattern(_BRACKET_THEN_YEAR, rf" \(case clash from {_DATE} {_TIME}\)"),
            Pattern(_CONFLICT, f"_conflict-{_PACKED_DATE}-{_TIME}"),
        ),
        temporaries=(Pattern(r"\.~", rf"\.{_STEM}\.~[0-9a-fA-F]{{1,8}}"),),
    ),
    Provider(
        "seafile",
        "Seafile",
        "Add the line `{path}` to seafile-ignore.txt at the top of the library.",
        folder_ending="/",
        marker_files=("seafile-ignore.txt",),
        root_names=("Library/CloudStorage/SeaDrive*",),
        conflicts=(
            Pattern(_CONFLICT, rf" \(SFConflict (?:{_WHO} )?{_DATE}(?:-[0-9]{{2}}){{3}}\)"),
        ),
    ),
    Provider(
        "resilio",
        "Resilio Sync",
        "Add the line `{path}` to .sync/IgnoreList in the synced folder, on every device.",
        marker_files=(".sync/ID",),
        archives=(".sync",),
        conflicts=(Pattern(_CONFLICT, r"\.Conflict[0-9]*", is_weak=True),),
        temporaries=(Pattern(r"\.!", rf"{_STEM}\.!(?i:sync)"),),
    ),
    Provider(
        "mega",
        "MEGA",
        "Add the line `-p:{path}` to .megaignore in the synced folder.",
        carries_dotfiles=False,
        markers=(".megaignore", ".debris"),
        archives=(".debris", "Rubbish") if sys.platform == "win32" else (".debris",),
        temporaries=(Pattern(r"\.mega", r"\.getxfer\.[0-9]+\.[0-9]+\.mega"),),
    ),
    Provider(
        "pcloud",
        "pCloud",
        "Add {word} to the exclusions in pCloud's settings.",
        root_names=("~/pCloudDrive", "~/pCloud Drive", "Library/CloudStorage/pCloud*"),
        mount_sources=("pCloud.fs",),
        conflicts=(
            Pattern(_CONFLICT, r" (?:\(conflicted(?: [0-9]+)?\)|\[conflicted\])", is_weak=True),
        ),
    ),
    Provider(
        "proton",
        "Proton Drive",
        "Proton Drive has no known way to leave out a file: keep {word} outside it.",
        root_names=("Library/CloudStorage/ProtonDrive*", "Proton Drive"),
        archives=("$Temp", "$Backup"),
        conflicts=(
            Pattern(
                _BRACKET_THEN_YEAR,
                rf" \(# (?:Edit conflict|Name clash|Delete conflict) {_DATE} \w{{6}}C #\)",
            ),
        ),
        temporaries=(
            Pattern(
                _BRACKET_THEN_YEAR,
                rf"(?P<stem>.*) \(# Temporary renamed {_DATE} \w{{6}}R #\)(?P<extension>\.[^.]*)?",
            ),
        ),
    ),
    Provider(
        "synology",
        "Synology Drive",
        "Add {word} to the sync rules of the task in Synology Drive Client.",
        markers=(".SynologyWorkingDirectory",),
        root_names=("Library/CloudStorage/SynologyDrive*",),
        archives=(".SynologyWorkingDirectory", "@eaDir", "#recycle"),
        conflicts=(
            Pattern(
                _CONFLICT,
                f"_.+_(?P<month>{'|'.join(MONTHS)})-{_DAY}-[0-9]{{4}}(?:[0-9]{{2}})?-{_YEAR}"
                "_[A-Za-z]*Conflict(?:_[0-9]+)?",
                runs_into_stem=True,
            ),
        ),
    ),
    Provider(
        "rclone",
        "rclone",
        "Add the line `- /{rule}` to the filters file; bisync then needs one run with --resync.",
        folder_ending="/**",
        marker_files=("RCLONE_TEST",),
        mount_types=("fuse.rclone",),
        conflicts=(
            Pattern(_CONFLICT, r"\.conflict[0-9]+"),
            Pattern(r"\.\.path", r"\.\.path[12]"),
        ),
        temporaries=(Pattern(r"\.part", rf"{_STEM}\.[0-9a-f]{{8}}\.partial"),),
    ),
    Provider(
        "unison",
        "Unison",
        "Add the line `ignore = Path {rule}` to the Unison profile.",
        archives=(".bak.#.*",),
        conflicts=(Pattern(_CONFLICT, rf" \(conflict(?: #[0-9]+)?_on_{_DATE}(?:_was_deleted)?\)"),),
        temporaries=(
            Pattern(r"\.tmp", r"\.unison\.(?P<stem>.+?)(?:\.[0-9a-f]{6,32})?\.unison\.tmp"),
        ),
    ),
    Provider(
        "obsidian",
        "Obsidian Sync",
        "Leave out {word} under Settings, Sync, in Obsidian on every device.",
        carries_dotfiles=False,
        archives=(".trash",),
        conflicts=(Pattern(_CONFLICT, rf" \(Conflicted copy {_WHO} {_PACKED_DATE}[0-9]{{4}}\)"),),
    ),
    Provider(
        "remotely-save",
        "Remotely Save",
        "Add {word} to the paths to ignore in Remotely Save's settings, on every device.",
        conflicts=(Pattern(r"\.dup", r"\.dup", is_weak=True),),
    ),
    Provider(
        "git",
        "git",
        "Add the line `/{rule}` to .gitignore, and run `git rm -r --cached -- {word}` "
        "if it is tracked.",
        role="history",
        marker_files=(".git", ".git/HEAD"),
        conflicts=(Pattern("_[BLR]", "_(?:BACKUP|BASE|LOCAL|REMOTE)_[0-9]+", is_weak=True),),
    ),
    Provider(
        "nfs",
        "NFS",
        "A network share leaves out nothing: keep {word} on a local disk.",
        role="share",
        mount_types=("nfs", "nfs4"),
        archives=(".snapshot",),
    ),
    Provider(
        "smb",
        "SMB",
        "A network share leaves out nothing: keep {word} on a local disk.",
        role="share",
        mount_types=("cifs", "smb3", "smbfs"),
        archives=(".snapshot",),
    ),
)

PROVIDERS = {provider.id: provider for provider in _TABLE}

# What several tools make, so that the name does not tell which.
UNATTRIBUTED = Provider(
    "",
    "an unknown tool",
    "Leave out {word} in the settings of whatever syncs this folder.",
    archives=("logseq/bak", "logseq/.recycle", "logseq/version-files", ".outl/compact-backup"),
    conflicts=(
        Pattern(_CONFLICT, rf" \(conflict {_DATE}(?:-[0-9]{{2}}){{3}}\)"),
        Pattern("_冲突文件_", f"_冲突文件_.+_{_PACKED_DATE}{_TIME}"),
        _numbered(r"\([1-9]", rf" \({_NUMBER}\)", 1, made_by=("gdrive", "icloud")),
        _numbered(r"\([1-9]", rf"\({_NUMBER}\)", 1, made_by=("gdrive", "icloud")),
        # A second file for one day of a Logseq journal.
        _numbered(r"_[0-9]{2}_[1-9]\.", "(?<=[0-9]{4}_[0-9]{2}_[0-9]{2})_(?P<number>[1-9])", 2),
        *map(_dated_phrase, ("()", "[]", "\uff08\uff09", "\uff3b\uff3d", "【】")),
    ),
    temporaries=(
        Pattern(r"\.part", rf"{_STEM}\.part(?:ial)?", is_weak=True),
        Pattern(r"\.tacitpart", rf"{_STEM}\.tacitpart"),
        Pattern(r"\.baiduyun", r"\.?(?P<stem>.*)\.baiduyun\.uploading\.cfg"),
    ),
)


@functools.cache
def _archives() -> re.Pattern[str]:
    globs = (glob for provider in (*_TABLE, UNATTRIBUTED) for glob in provider.archives)
    return re.compile(f"/(?:{'|'.join(map(simple_regex, globs))})/")


def is_archive(relative_path: str) -> bool:
    """Whether a path, written with `/`, is or lies in something that a tool keeps for itself."""
    return _archives().search(f"/{relative_path}/") is not None


def archives_among(prefix: str, names: Iterable[str]) -> set[str]:
    """The archives among the names in a directory that does not itself lie in one."""
    search = _archives().search
    # No glob has more than two parts, so the folders higher up need no second look.
    parent = prefix.rstrip("/").rpartition("/")[2]
    return {name for name in names if search(f"/{parent}/{name}/")}
