"""A command class that rejects a repeated option, where the parser would keep its last value."""

from collections import Counter
from typing import Any, override

from typer.core import TyperCommand, TyperOption

from mien.errors import UsageError


class StrictCommand(TyperCommand):
    """A command whose options may be repeated only if they are lists or flags."""

    @override
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        _, _, occurrences = self.make_parser(ctx).parse_args(args=list(args))
        for parameter, count in Counter(occurrences).items():
            if (
                count > 1
                and isinstance(parameter, TyperOption)
                and not (parameter.multiple or parameter.is_flag)
            ):
                raise UsageError(f"{max(parameter.opts, key=len)} may be given once, got it {count} times")
        return super().parse_args(ctx, args)
