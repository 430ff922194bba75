"""What happens on a row, on a forecast and at a close."""
