"""What an agent is told: chosen, fitted to a budget, and labelled as data."""
