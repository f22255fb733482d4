"""What crosses the radio, whom to believe, and how much may be sent. Nothing here does I/O."""
