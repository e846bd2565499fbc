"""The table of platforms: the fields in which each API or export keeps a post's text and date."""

from collections.abc import Iterable
from dataclasses import dataclass

from tweetsent.files.fields import Sample, has_text_field


@dataclass(frozen=True)
class PlatformSchema:
    """The fields of one platform's posts, as paths relative to a post.

    Args:
        name: The name that the user is shown.
        marker_fields: A post has at least one of these. If empty, `text_fields` suffice.
        text_fields: The fields that hold the text, in order of preference: untruncated ones first.
        date_fields: The fields that hold the post's date, in order of preference.
        title_field: A field whose text precedes the post's own.
        reply_fields: If set, posts occur at any depth of a response, and a post has further posts
            in these fields.
    """

    name: str
    marker_fields: tuple[str, ...]
    text_fields: tuple[str, ...]
    date_fields: tuple[str, ...]
    title_field: str | None = None
    reply_fields: tuple[str, ...] | None = None


def _define(
    name: str,
    *,
    text: str,
    date: str = "",
    markers: str = "",
    title: str | None = None,
    replies: str | None = None,
) -> PlatformSchema:
    """Build a schema from space-separated lists of fields."""
    reply_fields = None if replies is None else tuple(replies.split())
    return PlatformSchema(
        name, tuple(markers.split()), tuple(text.split()), tuple(date.split()), title, reply_fields
    )


def _nest(parents: str, fields: str) -> str:
    """List `fields` under each of `parents`, then on their own."""
    prefixes = [*(f"{parent}." for parent in parents.split()), ""]
    return " ".join(prefix + field for prefix in prefixes for field in fields.split())


_GRAPHQL_TEXT = _nest(
    "tweet",
    _nest(
        "legacy.retweeted_status_result.result.tweet legacy.retweeted_status_result.result",
        "note_tweet.note_tweet_results.result.text legacy.full_text",
    ),
)
_YOUTUBE_THREAD = "snippet.topLevelComment"

X_API = _define(
    "X API",
    markers="id_str truncated extended_tweet retweeted_status author_id edit_history_tweet_ids "
    "edit_history_post_ids referenced_tweets referenced_posts note_tweet note_post",
    text=_nest(
        "retweeted_status referenced_tweets.retweeted referenced_posts.retweeted "
        "referenced_posts.reposted",
        "note_tweet.text note_post.text extended_tweet.full_text full_text fullText text",
    ),
    date="created_at",
)

# Where several schemas match at the same depth, the first is used.
PLATFORMS = (
    _define("X GraphQL", text=_GRAPHQL_TEXT, date=_nest("tweet", "legacy.created_at"), replies=""),
    _define("X archive", text="noteTweet.core.text like.fullText", date="noteTweet.createdAt"),
    X_API,
    _define(
        "snscrape",
        markers="_type renderedContent",
        text=_nest("retweetedTweet", "rawContent content"),
        date="date",
    ),
    _define("twint", markers="conversation_id nlikes likes_count", text="tweet"),
    _define(
        "Apify X",
        markers="isRetweet isQuote twitterUrl",
        text=_nest("retweet retweeted_tweet", "fullText text"),
        date="createdAt",
    ),
    _define(
        "Apify Instagram", markers="ownerUsername shortCode", text="caption text", date="timestamp"
    ),
    _define("Apify TikTok", markers="createTimeISO", text="text", date="createTimeISO createTime"),
    _define(
        "Bright Data comments",
        markers="comment_user comment_user_url commenter_user_name comment_link",
        text="comment_text comment",
        date="comment_date date_created",
    ),
    _define(
        "Bright Data Reddit",
        markers="community_name",
        text="description",
        date="date_posted",
        title="title",
    ),
    _define(
        "Bright Data",
        markers="user_posted date_posted profile_biography",
        text="post_text content description",
        date="date_posted create_time",
    ),
    # The client sets `createdAt`, so the server's time replaces one that is in the future.
    _define(
        "Bluesky thread or feed",
        markers="post.record.text",
        text=_nest("post", "record.text"),
        date=_nest("post", "record.createdAt indexedAt"),
        replies="parent replies",
    ),
    _define(
        "Bluesky",
        markers="uri cid rkey did",
        text="record.text post.record.text commit.record.text value.text",
        date="record.createdAt commit.record.createdAt value.createdAt indexedAt time_us time",
    ),
    _define(
        "Mastodon",
        markers="spoiler_text spoilerText reblog reblogs_count reblogsCount favourites_count",
        text=_nest("reblog", "content"),
        date="created_at createdAt",
    ),
    _define("Mastodon outbox", markers="published actor", text="object.content", date="published"),
    _define(
        "Reddit listing",
        markers="kind",
        text="data.selftext data.body",
        date="data.created_utc",
        title="data.title",
        replies="data.replies",
    ),
    _define(
        "Reddit",
        markers="subreddit created_utc selftext comms_num",
        text="selftext body",
        date="created_utc created",
        title="title",
    ),
    _define(
        "YouTube API",
        text=_nest(_YOUTUBE_THREAD, "snippet.textOriginal snippet.textDisplay"),
        date=_nest(_YOUTUBE_THREAD, "snippet.publishedAt"),
        replies="replies",
    ),
    _define(
        "YouTube comments",
        markers="time_parsed author_is_uploader",
        text="text",
        date="time_parsed timestamp",
    ),
    _define(
        "Facebook download",
        markers="timestamp",
        text="data.comment.comment data.post",
        date="timestamp",
    ),
    _define(
        "Instagram download",
        text="string_map_data.Comment.value",
        date="string_map_data.Time.timestamp",
    ),
    _define(
        "Instagram posts download",
        markers="creation_timestamp media.creation_timestamp",
        text="title media.title",
        date="creation_timestamp media.creation_timestamp",
    ),
    _define("Meta messages", markers="sender_name", text="content", date="timestamp_ms"),
    _define(
        "Instagram or Threads",
        markers="taken_at taken_at_timestamp",
        text="caption.text edge_media_to_caption.edges.node.text",
        date="taken_at taken_at_timestamp",
    ),
    _define("LinkedIn", text="commentary.text.text"),
    _define(
        "TikTok",
        markers="createTime create_time",
        text="desc video_description",
        date="createTime create_time",
    ),
)
MAX_WRAPPER_DEPTH = 24
_FIRST_TEXT_STEPS = {field.split(".")[0] for schema in PLATFORMS for field in schema.text_fields}


@dataclass(frozen=True)
class PlatformMatch:
    """A schema, and the path of the post in a record: "" or a prefix such as "data."."""

    schema: PlatformSchema
    prefix: str

    def add_prefix(self, fields: Iterable[str]) -> tuple[str, ...]:
        """Return `fields` as paths relative to a record."""
        return tuple(self.prefix + field for field in fields)


def match_platform(sample: Sample) -> PlatformMatch | None:
    """Return the schema that matches `sample` at the lowest depth, inside any wrapper objects."""
    parents, prefixes = set(), set()
    for name in sample:
        prefix = ""
        for step in name.split(".", MAX_WRAPPER_DEPTH):
            if step in _FIRST_TEXT_STEPS:
                prefixes.add(prefix)
            parents.add(prefix[:-1])
            prefix += f"{step}."

    def has_marker(field: str) -> bool:
        return field in parents or field in sample or has_text_field(sample, field)

    for prefix in sorted(prefixes, key=lambda prefix: (prefix.count("."), prefix)):
        for schema in PLATFORMS:
            match = PlatformMatch(schema, prefix)
            markers = match.add_prefix(schema.marker_fields)
            if (not markers or any(map(has_marker, markers))) and any(
                has_text_field(sample, field) for field in match.add_prefix(schema.text_fields)
            ):
                return match
    return None
