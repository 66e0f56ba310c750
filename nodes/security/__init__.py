"""Who may connect, and what each of them may do."""
