"""A debugger for discrete-event simulations."""
