"""The language of rules: its parser, and what a parsed rule means."""
