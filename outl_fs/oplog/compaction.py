"""What `outl compact` takes out of a log: a Move to where its node was created just before.

It leaves no marker, so a missing op is known for such a Move only by the Create that stays.
"""

from collections.abc import Iterable

from outl_fs.oplog.ops import CREATE, MOVE, ROOT, Op, stamp_time


def removable_move(create: Op, stamp: str, ops_of_node: Iterable[Op]) -> Op | None:
    """The Move that compaction could have taken from `stamp`, if its actor's op before is `create`.

    Later Creates of the node do not count against it: outl repeats one at each import of a page.
    """
    if create.kind != CREATE or create.target == ROOT:
        return None
    for op in ops_of_node:
        is_the_create = op.body == create.body and stamp_time(op.stamp) == stamp_time(create.stamp)
        if op.stamp < stamp and not is_the_create:
            return None
    return Op(stamp, MOVE, create.node, create.target, create.value)
