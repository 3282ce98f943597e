"""What a brain does in every situation: the audit, comparisons and explanations."""
