"""What the rules are given and what they return: a snapshot in, decisions out."""
