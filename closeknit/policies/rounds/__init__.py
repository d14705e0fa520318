"""The round mechanism, which the binder and the replay both drive."""
