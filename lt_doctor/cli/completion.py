"""`lt-doctor completion`, and the scripts under completions/.

The scripts speak click's completion protocol. They are not click's own, which change with its
version and trip over `--level=qu` and over a description that holds a comma.
"""

from __future__ import annotations

from typing import Any

import click
from click import shell_completion

from . import streams
from .root import COMPLETE_VARIABLE, PROGRAM, root


class _Bash(shell_completion.BashComplete):
    source_template = r"""# Made by `%(prog_name)s completion bash`.
%(complete_func)s() {
    local word kind value words=()
    for word in "${COMP_WORDS[@]:0:COMP_CWORD}"; do
        [[ $word == = ]] || words+=("$word")  # bash splits --level=quick into three words
    done
    word=${COMP_WORDS[COMP_CWORD]}
    COMPREPLY=()
    while IFS=, read -r kind value; do
        case $kind in
            plain) COMPREPLY+=("$value") ;;
            file | dir) compopt -o default 2>/dev/null ;;
        esac
    done < <(env COMP_WORDS="${words[*]} $word" COMP_CWORD=${#words[@]} \
        %(complete_var)s=bash_complete "${COMP_WORDS[0]/#\~/$HOME}" 2>/dev/null)
    return 0
}
complete -F %(complete_func)s %(prog_name)s
"""

    def source(self) -> str:
        return self.source_template % self.source_vars()  # this one needs no bash 4.4


class _Zsh(shell_completion.ZshComplete):
    source_template = r"""#compdef %(prog_name)s
# Made by `%(prog_name)s completion zsh`.
%(complete_func)s() {
    local kind value about
    local -a answer matches
    answer=("${(@f)$(env COMP_WORDS="${words[1,CURRENT]}" COMP_CWORD=$((CURRENT - 1)) \
        %(complete_var)s=zsh_complete ${${(Q)words[1]}/#\~/$HOME} 2>/dev/null)}")
    [[ $PREFIX == --*=* ]] && compset -P 1 '*='
    for kind value about in "${answer[@]}"; do
        case $kind in
            plain) [[ $about == _ ]] && matches+=("$value") || matches+=("$value:$about") ;;
            file | dir) _files; return ;;
        esac
    done
    _describe %(prog_name)s matches
}
if [[ $funcstack[1] == _%(prog_name)s ]]; then
    %(complete_func)s "$@"
else
    compdef %(complete_func)s %(prog_name)s
fi
"""


class _Fish(shell_completion.FishComplete):
    source_template = r"""# Made by `%(prog_name)s completion fish`.
function %(complete_func)s
    set -l token (commandline -ct)
    set -l program (commandline -opc)[1]
    set -l option (string match -r -- '^--[^=]*=' "$token")
    for line in (env COMP_WORDS=(commandline -cp | string join ' ') COMP_CWORD="$token" \
        %(complete_var)s=fish_complete (string replace -r '^~' $HOME -- $program) 2>/dev/null)
        set -l item (string split -m 1 , -- $line)
        switch $item[1]
            case plain
                printf '%%s%%s\n' "$option" $item[2]
            case file dir
                printf '%%s\n' "$option"(__fish_complete_path $item[2])
        end
    end
end
complete --command %(prog_name)s --no-files --arguments '(%(complete_func)s)'
"""

    def format_completion(self, item: Any) -> str:
        """Return one line for the item, whichever click is installed."""
        return f"{item.type},{item.value}" + (f"\t{' '.join(item.help.split())}" if item.help else "")


_SHELLS: dict[str, type[shell_completion.ShellComplete]] = {"bash": _Bash, "zsh": _Zsh, "fish": _Fish}


def register() -> None:
    """Have click answer a shell's request with the classes above."""
    for shell in _SHELLS.values():
        shell_completion.add_completion_class(shell)


@click.command("completion", short_help="Print the completion script for bash, zsh or fish.")
@click.argument("shell", type=click.Choice(tuple(_SHELLS)), metavar="SHELL")
def command(shell: str) -> int:
    """Print the completion script for SHELL.

    \b
    bash, in ~/.bashrc:  eval "$(lt-doctor completion bash)"
    zsh, in ~/.zshrc:    eval "$(lt-doctor completion zsh)"
    fish, once:          lt-doctor completion fish > ~/.config/fish/completions/lt-doctor.fish
    """
    streams.write_stdout(_SHELLS[shell](root, {}, PROGRAM, COMPLETE_VARIABLE).source())
    return 0
