"""Library messages as the command line prints them."""

import argparse

import pytest

from tweetsent.cli.messages import render_flags


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("Name it with `column`.", "Name it with --column."),
        ("It's broken: pass `skip_broken=True`.", "It's broken: pass --skip-broken."),
        ("Pass `header` or `header=False`.", "Pass --header or --no-header."),
        ('Pass `column="text"`.', "Pass --column text."),
        ("Give its class with `aliases`.", "Give its class with --map."),
        ("Install the `train` extra.", "Install the `train` extra."),
        ("There is no column 'a `column`'.", "There is no column 'a `column`'."),
    ],
)
def test_parameters_are_rendered_as_flags(message, expected):
    parser = argparse.ArgumentParser()
    parser.add_argument("-c", "--column")
    parser.add_argument("--map", dest="aliases")
    parser.add_argument("--skip-broken", action="store_true")
    parser.add_argument("--header", action=argparse.BooleanOptionalAction)
    assert render_flags(message, parser) == expected
