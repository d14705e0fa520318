"""Quota standing: what each queue holds, is owed, borrows and may not exceed."""
