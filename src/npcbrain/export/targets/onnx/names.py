"""What the model and its driver must agree on. It needs no extra."""

# The tensor that holds the decision, by the head's field.
RESULTS = {"actions": "action", "buttons": "buttons", "axes": "axes", "mixed": "results"}
