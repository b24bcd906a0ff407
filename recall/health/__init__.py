"""What a store holds, and what is wrong with it."""
