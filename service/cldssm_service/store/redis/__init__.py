"""The Redis store, for one server or a cluster.

A stream's keys share a hash tag, so one script changes them atomically. The index of streams and the feed of incidents
lie in other slots, so they are told before a commit: a crash may leave a spare entry in them, but never a missing one.
"""
