"""How often each document is drawn, and in which order."""
