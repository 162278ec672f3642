"""What belongs to the host's process: its clock, its threads and its forks."""
