"""What translated code calls while it runs."""
