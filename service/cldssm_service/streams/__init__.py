"""What can be done to a stream, apart from HTTP.

A stream is its record, the learned state, and the log of rows not yet learned. Each operation decides from what it has
read, commits if nobody came first, and otherwise reads again. A process holds only a cache, which follows the store.
"""
