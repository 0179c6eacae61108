"""From the files of a model folder to tokens."""
