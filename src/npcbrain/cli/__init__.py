"""The command line. Commands import what they need when they run, to start fast."""
