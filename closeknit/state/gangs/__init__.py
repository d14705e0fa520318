"""Each gang by itself: the pods that it holds, what it lacks, and when its turn comes."""
