"""The HTTP interface. A route parses its request, calls one operation of `cldssm_service.streams`, and answers."""
