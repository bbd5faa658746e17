"""Finding the folder that is named after a user, in a path on a cluster's file system."""

from __future__ import annotations

import os
import re
from typing import Iterator, NamedTuple, Sequence

# An absolute path, also after `-I`, `file://` or `host:`, but not as a part of a URL.
_PATH = re.compile(r"(?:(?<![\w.~>)}/-])|(?<=-[IL])|(?<=file://))(?:/[\w.@+-]+)+")
_FOLDER = re.compile(r"[^/]+")
# The folders that hold a folder for each user. A file system's top, or `work`, may hold projects instead.
_USER_AREA = re.compile(
    r"(?i:[a-z]{0,8}[_-]?(?:homes?|scratch|nobackup)[\d_-]*|homedirs?|users?\d*|people|u\d?|staff|students)"
)
_MIXED_AREA = re.compile(
    r"(?:work|(?:lustre|gpfs|beegfs|panfs|ceph|cephfs|weka|vast|nfs|fsx|efs|afs)[a-z]{0,6})[\d_-]*"
)
_PROJECT_AREA = re.compile(r"proj|projects?|groups?|labs?")
_DEEPEST_AREA = 4
# Below these, `home` and `users` are a program's own folders.
_SOFTWARE = re.compile(
    r"usr|opt|etc|proc|sys|dev|run|api|v\d|app|src|lib\d*|bin|include|[\w-]+-packages|\.\w.*|.*v?envs?"
    r"|(?:ana|mini)?conda\d?|(?:python|cuda)[\d.-]*|(?:incubator-|apache-)?mxnet.*|numpy|nvidia|gluon.*"
)
_NOBODYS = re.compile(
    r"(?i:tmp|temp|data|datasets?|models?|checkpoints?|logs?|outputs?|results?|runs?|jobs?|cache|builds?|code"
    r"|shared?|public|common|software|apps|modules|tools|scripts|main|tests?|train|training|workspace"
    r"|imagenet.*|coco.*|cifar.*|mnist|(?:slurm|job)[._-]?\d.*|.*\.(?:py|so|sh|log|txt|out|err|json|csv|rec"
    r"|params|np[yz])(?:\.\d+)*)"
)
# Levels that only spread users over disks: /pscratch/sd/j/NAME, /work2/01234/NAME, /gpfs/fs1/NAME.
_SPREADING = re.compile(r"[a-z]|\d{1,5}|sd|global|local|(?:fs|vol|disk|data|pool)\d+")


class UserFolder(NamedTuple):
    start: int
    end: int
    is_certain: bool  # whether its place holds users and nothing else


def user_folders(text: str, known_users: Sequence[str]) -> Iterator[UserFolder]:
    """Yield each folder in the text's paths that has a known user's name, or stands where users' do."""
    for path in _PATH.finditer(text):
        folders = list(_FOLDER.finditer(text, path.start(), path.start() + len(path[0].rstrip("."))))
        for folder in folders[1:]:
            if folder[0] in known_users and not _SOFTWARE.fullmatch(folder[0]):
                yield UserFolder(*folder.span(), is_certain=True)
        for found in _by_place(folders):
            if found.is_certain or not _is_a_project_here(text[path.start() : found.end]):
                yield found


def _by_place(folders: Sequence[re.Match[str]]) -> Iterator[UserFolder]:
    """Yield the first folder that could be a name below the path's innermost area, if it has one."""
    names = [folder[0] for folder in folders]
    first, is_certain = len(names), False
    for depth, name in enumerate(names[: _DEEPEST_AREA + 1]):
        if _SOFTWARE.fullmatch(name) or (is_certain and depth == first and not _is_layout(name)):
            break
        if _USER_AREA.fullmatch(name):
            first, is_certain = depth + 1, True
        elif _MIXED_AREA.fullmatch(name) and (depth < 2 or first <= depth) and not is_certain:
            first = depth + 1
        elif _PROJECT_AREA.fullmatch(name) and depth in (0, first):
            first, is_certain = depth + 2, False
    folder = next((each for each in folders[first:] if not _is_layout(each[0])), None)
    if folder and not (_NOBODYS.fullmatch(folder[0]) or _SOFTWARE.fullmatch(folder[0])):
        yield UserFolder(*folder.span(), is_certain)


def _is_layout(name: str) -> bool:
    return any(kind.fullmatch(name) for kind in (_USER_AREA, _MIXED_AREA, _PROJECT_AREA, _SPREADING))


def _is_a_project_here(path: str) -> bool:
    """Return whether this box has the folder, and no account of its name. Commands then keep working."""
    account = f"~{os.path.basename(path)}"
    return os.path.isdir(path) and os.path.expanduser(account) == account
