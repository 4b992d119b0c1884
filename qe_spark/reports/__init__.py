"""From scores to decisions: what to review, what it costs, and a page that shows why."""
