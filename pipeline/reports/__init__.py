"""What people read: the terminal summary and the HTML page."""
