"""The one way in for files and piped input, which gives their text however it was packed."""
