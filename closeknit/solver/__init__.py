"""The searches, and what they share. No file or network I/O happens here, apart from model export."""
