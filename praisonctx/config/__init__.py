"""Options, settings files, trust, and the instructions and skills that users write."""
