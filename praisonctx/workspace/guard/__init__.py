"""What the kernel cannot refuse by itself: answering a confined command's calls, and checking what it has left."""
