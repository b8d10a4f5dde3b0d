"""What people read: the JSON report, the terminal summary and the HTML page."""
