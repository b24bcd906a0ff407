"""`recall hook`: answers the events of agent hosts."""
