"""Leave nothing held once no binder tends the gates."""
