"""Translation between other formats and the models. Raw dictionaries stay in here."""
