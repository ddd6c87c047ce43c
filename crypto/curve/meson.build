# Compiled with crypto/csidh, once for each instance and layout.
curve_sources = files('chain.c', 'elligator.c', 'isogeny.c', 'point.c', 'rows.c')
