"""The stores and models that one `Recall` object works with."""
