"""The parts of an API response that are not posts: errors, empty pages and X's `includes`."""

from typing import Any

from tweetsent.files.detection.columns import is_prose, is_text_name
from tweetsent.files.detection.records import INCLUDES_KEY, STATUS_FIELDS
from tweetsent.files.fields import Record, get_nested_value

ERROR_KEYS = frozenset(["error", "errors", "detail", "status", "code", "success", "ok"])
"""An error response has at least one of these."""
_ERROR_DETAIL_KEYS = (
    "title type message msg status_code error_code errorCode error_description "
    "errorDescription reason request request_id url input timestamp meta __twarc "
    "connection_issue client_id required_enrollment registration_url account_id"
)
ALL_ERROR_KEYS = ERROR_KEYS.union(_ERROR_DETAIL_KEYS.split())
ERROR_STATUSES = frozenset(["error", "fail", *range(400, 600)])
MAX_DESCRIPTION_CHARACTERS = 200
RECORD_LIST_KEYS = ("data", "statuses", "results", "feed", "posts", "records", "tweets", "items")
USER_REFERENCES = {"author_id": "author", "in_reply_to_user_id": "in_reply_to_user"}


def may_be_api_error(value: Record) -> bool:
    """Return whether the `ERROR_KEYS` of `value` indicate an error."""
    codes = value.get("status"), value.get("code")
    return (
        bool(value.get("error") or value.get("errors") or value.get("detail"))
        or value.get("success") is False
        or value.get("ok") is False
        or any(code in ERROR_STATUSES for code in codes if type(code) in (int, str))
    )


def is_api_error(value: Record) -> bool:
    """Return whether `value` is an error response, with no other content."""
    if ERROR_KEYS.isdisjoint(value) or not ALL_ERROR_KEYS.issuperset(k for k in value if value[k]):
        return False
    # "detail" alone is a common field. In a problem document (RFC 9457) it comes with a "type".
    return may_be_api_error(value | {"detail": None}) or {"type", "title", "detail"} <= value.keys()


def describe_api_error(value: Record) -> str:
    """Return the quoted title and message of the first error in the response `value`."""
    nested = value.get("errors") or value.get("error")
    error = nested[0] if type(nested) is list and nested else nested
    fields = error if type(error) is dict else value | {"error": error}
    keys = "status", "code", "error", "title", "detail", "message"
    parts = dict.fromkeys(str(fields[key]) for key in keys if fields.get(key))
    return repr(": ".join(parts)[:MAX_DESCRIPTION_CHARACTERS])


def has_zero_results(value: Record) -> bool:
    """Return whether `value` is an empty page of X's API."""
    return bool(get_nested_value(value, ("meta", "result_count")) == 0)


def may_be_empty_page(value: Record) -> bool:
    """Return whether `value` has an empty list of records, and no text but a status message."""
    has_empty_list = [] in map(value.get, RECORD_LIST_KEYS)
    return (has_empty_list or has_zero_results(value)) and not any(
        type(text) is str and (is_text_name(name) or is_prose([text]))
        for name, text in value.items()
        if name not in STATUS_FIELDS
    )


def join_includes(page: Record, posts: list[Record]) -> None:
    """Add to each of `posts` its author, referenced posts and rules from the X API's `page`."""
    includes = page.get(INCLUDES_KEY)
    users = {user["id"]: user for user in _get_identified(includes, "users")}
    originals = {post["id"]: post for post in _get_identified(includes, "tweets", "posts")}
    for post in posts:
        for reference in _get_identified(post, "referenced_tweets", "referenced_posts"):
            reference |= originals.get(reference["id"], {})
        for id_field, user_field in USER_REFERENCES.items():
            if user := users.get(str(post.get(id_field))):
                post.setdefault(user_field, user)
        if "matching_rules" in page:
            post.setdefault("matching_rules", page["matching_rules"])


def _get_identified(parent: Any, *keys: str) -> list[Record]:
    """Return the objects that have an id, in the lists at `keys` of `parent`."""
    lists = [parent.get(key) for key in keys] if type(parent) is dict else []
    items = (item for items in lists if type(items) is list for item in items)
    return [item for item in items if type(item) is dict and type(item.get("id")) is str]
