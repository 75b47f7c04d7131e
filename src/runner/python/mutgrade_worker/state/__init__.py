"""Watches what one test can leave behind for another, inside the interpreter and outside it."""
