"""From raw text to tokens and batches of token ids."""
