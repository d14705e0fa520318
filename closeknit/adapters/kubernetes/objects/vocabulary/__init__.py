"""What is read of other projects' objects, what is known to do no harm, and what is neither.

`marks` has the labels and annotations, and `specs` the fields. `make tables` lists both in the manual.
"""
