"""What a route is written with: its declaration, and its request's files. It runs in a worker."""
