"""From a dataset to a brain, through Lightning."""
