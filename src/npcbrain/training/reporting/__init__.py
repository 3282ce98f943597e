"""What a run tells: its metrics, TensorBoard and the progress bar."""
