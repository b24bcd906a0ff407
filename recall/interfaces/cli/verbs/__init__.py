"""One module for each verb, with a function of the same name. Only the one that is used is imported."""
