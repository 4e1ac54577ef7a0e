"""What word lengths and roundings cost, on the user's pictures."""
