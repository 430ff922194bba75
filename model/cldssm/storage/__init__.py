"""The saved form of a stream, and the migrations between its versions."""
