"""What a brain does in every situation: the audit, explanations and the HTML report."""
