"""Recording what each prompt changes, and taking it back."""
