"""The durable parts of a store, and of the user's data folder."""
