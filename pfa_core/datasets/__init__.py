"""Label formats, splits, the leak audit and the prepared data set."""
