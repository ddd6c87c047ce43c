"""Constants, as C: those of each field instance, and the tables of each scheme."""
