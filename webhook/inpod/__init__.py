"""What runs inside users' pods. It imports the standard library only, to start fast in little memory."""
