"""Turns significant differences into sentences."""

from collections.abc import Sequence

from tweetsent.report.aggregates.groups import MENTIONS, TERMS
from tweetsent.report.class_scheme import NEGATIVE, NET, POSITIVE
from tweetsent.report.differences import Difference


def format_points(net: float | None) -> str:
    """Format net sentiment on the scale from -100 to +100."""
    return "–" if net is None else f"{round(100 * net):+}".replace("-", "−").replace("+0", "0")


def join_quoted(names: Sequence[str]) -> str:
    """Return `names` in quotation marks, as in “a”, “b” and “c”."""
    *others, last = (f"“{name}”" for name in names)
    return f"{', '.join(others)} and {last}" if others else last


def get_side(difference: Difference) -> str:
    """Return the side whose topics may explain `difference`."""
    if difference.measure != NET:
        return difference.measure
    return NEGATIVE if difference.value < difference.other_value else POSITIVE


def describe_group(
    difference: Difference, grouping: str, name: str, topics: Sequence[str], *, is_target: bool
) -> str:
    """Return the finding about one group.

    Args:
        difference: The result of the test.
        grouping: The group's grouping.
        name: The group's name.
        topics: The topics that are significantly more common in it.
        is_target: Whether the values are towards the name, and not the posts' mood.
    """
    value, other_value = _format_values(difference)
    is_lower = difference.value < difference.other_value
    if is_target:
        names = "mentioned" if grouping == MENTIONS else "tracked"
        rank = "lowest" if is_lower else "highest"
        rank = f"the {rank} of the {names} names" if difference.is_extreme else f"{rank[:-3]}er"
        claim = f"Net sentiment towards {name} is {rank}: {value}, against {other_value} towards "
        return f"{claim}the others.{_describe_topics(difference, topics)}"

    subject = f"Posts with “{name}” have" if grouping == TERMS else f"{name} has"
    if difference.measure == NET:
        measure = "net sentiment"
        rank = "lower" if is_lower else "higher"
    else:
        measure, rank = f"share of “{difference.measure}”", "higher"
    scope = "of the tracked terms" if grouping == TERMS else grouping
    claim = (
        f"the {rank[:-1]}st {measure} {scope}" if difference.is_extreme else f"a {rank} {measure}"
    )
    return (
        f"{subject} {claim}: {value}, against {other_value} in the other posts."
        f"{_describe_topics(difference, topics)}"
    )


def describe_period(
    difference: Difference,
    time: str,
    topics: Sequence[str],
    *,
    lasts_to_end: bool,
    is_only_period: bool,
) -> str:
    """Return the finding about one notable period.

    Args:
        difference: The result of the test.
        time: The period, or only its start if it `lasts_to_end`.
        topics: The topics that are significantly more common in it.
        lasts_to_end: Whether the period ends the timeline.
        is_only_period: Whether no other period is notable.
    """
    value, other_value = _format_values(difference)
    measure = difference.measure
    subject = "Net sentiment" if measure == NET else f"The share of “{measure}”"
    is_lower = difference.value < difference.other_value
    if lasts_to_end:
        claim = f"{'fell' if is_lower else 'rose'} from {time} on"
    else:
        # A time with no day of the month is a month or a year.
        preposition = "from" if " to " in time else "on" if time.count(" ") > 1 else "in"
        claim = f"was {'lower' if is_lower else 'higher'} {preposition} {time}"
    baseline = "before" if lasts_to_end else "at other times"
    baseline = baseline if is_only_period else "outside the notable periods"
    return (
        f"{subject} {claim}: {value}, against {other_value} {baseline}."
        f"{_describe_topics(difference, topics)}"
    )


def _format_values(difference: Difference) -> tuple[str, str]:
    format_value = format_points if difference.measure == NET else "{:.0%}".format
    return format_value(difference.value), format_value(difference.other_value)


def _describe_topics(difference: Difference, topics: Sequence[str]) -> str:
    side = get_side(difference)
    posts = f"{side.capitalize()} posts" if difference.measure == NET else "In that class, posts"
    return f" {posts} about {join_quoted(topics)} stand out." if topics else ""
