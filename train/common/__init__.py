"""Code that the training scripts share. The scripts do not import each other."""
