"""What an agent may see and do, and what is kept of each of its conversations."""
