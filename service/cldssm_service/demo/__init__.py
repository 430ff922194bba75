"""`cldssm demo`: a server on a temporary store, fed with a simulated stream."""
