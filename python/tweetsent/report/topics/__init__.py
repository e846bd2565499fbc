"""What each side's posts are about: phrases are found in a sample, and counted in every row."""
