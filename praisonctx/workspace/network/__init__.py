"""How confined commands reach hosts and local services, and how the user reaches their servers."""
