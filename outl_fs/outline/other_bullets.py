"""Lists that were written for another program, with `*`, `+` or `•` where outl has a dash."""

import re

from outl_fs.outline.dialect import SPACES, is_fence_end, lines_of, match_bullet, match_fence

# `* * *` is a rule.
_OTHER_BULLET = re.compile(rf"^([{SPACES}]*)[*+•](?=[{SPACES}])(?![* ]+$)")


def with_dashes(markdown: str) -> str:
    """Code stays as it is. So does a list that has dashes, where those signs are text."""
    lines, fence = [], ""
    for line in lines_of(markdown):
        if fence:
            if is_fence_end(line.strip(), fence):
                fence = ""
        elif match_bullet(line):
            return markdown
        else:
            if marks := match_fence(_OTHER_BULLET.sub("", line)):
                fence = marks[1] or marks[2]
            line = _OTHER_BULLET.sub(r"\1-", line)
        lines.append(line)
    return "\n".join(lines)
