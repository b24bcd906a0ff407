"""The verbs, a module for each subject. `main.py` lists them, and imports only the one that is used."""
