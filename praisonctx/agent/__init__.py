"""The agent: what it keeps, its conversations, and the loop that answers a prompt."""
