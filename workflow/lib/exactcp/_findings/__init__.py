"""What an evaluation found on a user's table: in plain words, by group, in pictures and as one page."""
