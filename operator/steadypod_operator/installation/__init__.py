"""What the operator does for steadypod itself: its certificate, its pods, and the way to its webhook."""
