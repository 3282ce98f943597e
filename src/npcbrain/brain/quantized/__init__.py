"""The integer mode: a brain in whole numbers, which decides alike on every machine."""
