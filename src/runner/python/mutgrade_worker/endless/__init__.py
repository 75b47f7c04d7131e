"""Shows that a test is in an endless loop, so that it need not wait for the time limit."""
