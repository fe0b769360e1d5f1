"""Tables, pages and plots for people to read."""
