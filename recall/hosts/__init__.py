"""The agents' hosts: their hooks, and installing Recall in them."""
