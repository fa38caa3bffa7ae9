"""The form in which we describe a program's output."""

from dataclasses import dataclass, field
from typing import NamedTuple


class Section(NamedTuple):
    """Lines that are kept however routine they look, such as the report of a failure.

    `end` matches the first line after the section. Without it, the section is what is indented under its start.
    """

    start: str
    end: str = ""
    is_verbatim: bool = False  # even its library frames are kept


@dataclass(frozen=True)
class Program:
    """What is routine in one program's output. Each pattern but `sign` must match a whole line."""

    # The start of a line that shows that this program ran. Without it none of the rules below apply, so the ticks
    # that some script prints are not taken for passing tests.
    sign: str
    sections: tuple[Section, ...] = ()
    passes: tuple[str, ...] = ()  # left out, unless the output ends with one
    noise: tuple[str, ...] = ()  # left out
    counted: dict[str, str] = field(default_factory=dict)  # the first few are shown, and the rest counted by this name
    shortened: dict[str, str] = field(default_factory=dict)  # each pattern's replacement
    padded: tuple[str, ...] = ()  # shown with single spaces

    # A title is shown only if a line below it is. A line that matches `title_end` is left out along with its title.
    title: str = ""
    title_end: str = ""

    # A suite's name is any text, so it is known only by the passing test that is indented right under it.
    has_suite_names: bool = False
    has_gap_before_suites: bool = False  # an outermost suite follows a blank line

    summary: str = ""  # a line that comes after a run's passing tests
    repeats_after: str = ""  # the line after which failures are printed a second time
