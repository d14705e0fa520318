"""The round mechanism, which the binder and the replay both drive.

It has two orders of turns. `priority_order` is Gavel's, for the built-in policies while all jobs are of one
size. `arrears` is for jobs that differ in size, and for a user's own policy.
"""
