"""`python -m tweetsent`."""

from tweetsent.cli import run_entry_point

raise SystemExit(run_entry_point())
