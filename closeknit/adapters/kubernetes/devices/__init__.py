"""The devices that nodes publish, and how GPUs are shared out."""
