"""What agents were told, how the user judged it, and what follows from that."""
