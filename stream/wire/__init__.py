"""What travels between processes, and the rules of delivery, with no socket in sight."""
